// A whole model once its kernels are compiled: what to call, in which order, on which memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/llvm/object.h"
#include "te/array.h"

namespace tilewright {

/// Where one of a kernel's buffers lies.
struct Place {
  enum class Kind : uint8_t { Port, Temporary, Weights };

  Kind kind;
  /// Among the inputs followed by the outputs; among the temporaries; or in bytes.
  size_t position;
};

/// A block of the workspace. It starts where the highest of the blocks beneath it ends.
struct Temporary {
  Index bytes;
  /// Earlier temporaries.
  std::vector<size_t> beneath;
};

/// Identical kernels share their code, so what differs between them is here.
struct KernelCall {
  size_t kernel = 0;
  std::vector<Place> buffers;
  std::vector<Index> sizes;
  Index shared_scratch_bytes;
  Index thread_scratch_bytes;
  std::vector<std::string> check_messages;
};

struct CompiledModel {
  Target target;
  /// Under the model's own names.
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  /// The tensors that kernels compute. A call is refused if it would give one a negative size.
  std::vector<Buffer> computed;

  std::vector<KernelObject> kernels;
  std::vector<KernelCall> calls;
  std::vector<Temporary> temporaries;
  /// All the packed constants.
  Array weights = Array(DType::U8, {0});

  /// The symbolic sizes that the inputs give, in order of first use.
  [[nodiscard]] std::vector<Var> symbols() const;
};

}  // namespace tilewright
