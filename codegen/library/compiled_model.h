// A whole model once its kernels are compiled: what to call, in which order, on which memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codegen/library/weights.h"
#include "codegen/llvm/object.h"
#include "te/stage.h"

namespace tilewright {

/// Where one of a kernel's buffers lies.
struct Place {
  enum class Kind : uint8_t { Port, Temporary, Weights };

  Kind kind;
  /// Among the inputs followed by the outputs; among the temporaries; or in bytes.
  size_t position;
  /// Bytes from the start of the port or the temporary.
  int64_t offset = 0;
};

/// A block of the workspace. It starts where the highest of the blocks beneath it ends.
struct Temporary {
  Index bytes;
  /// Earlier temporaries of the same phase.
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
  /// The size that the call computes into its last buffer. Such a call ends a phase.
  std::optional<Var> defines_size = {};
};

struct CompiledModel {
  Target target;
  /// Under the model's own names.
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  /// The tensors that kernels compute. A call is refused if it would give one a negative size.
  std::vector<Buffer> computed;
  std::vector<SizeCheck> checks;

  std::vector<KernelObject> kernels;
  std::vector<KernelCall> calls;
  std::vector<Temporary> temporaries;
  Weights weights;

  /// The symbolic sizes that the inputs give, in order of first use.
  [[nodiscard]] std::vector<Var> symbols() const;
  /// The number of sizes that calls must have decided before all of `sizes` are known.
  [[nodiscard]] size_t phase_of(const std::vector<Index>& sizes) const;
  /// Whether a caller can know the shapes of the outputs, as NAME_run needs it to.
  [[nodiscard]] bool has_typed_entry() const;
};

}  // namespace tilewright
