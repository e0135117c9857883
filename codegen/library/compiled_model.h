// A whole model once its kernels are compiled: what to call, in which order, on which memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codegen/library/weights.h"
#include "codegen/llvm/object.h"
#include "te/control_flow.h"

namespace tilewright {

/// Where one of a kernel's buffers lies.
struct Place {
  enum class Kind : uint8_t { Port, Temporary, Weights, Variable, NewValue };

  Kind kind;
  /// Among the inputs followed by the outputs; among the temporaries; in bytes; or among the
  /// variables.
  size_t position;
  /// Bytes from the start of that.
  Index offset = 0;
};

/// A block of the workspace. It starts where the highest of the blocks beneath it ends.
struct Temporary {
  Index bytes;
  size_t phase = 0;
  /// Earlier temporaries of the same phase.
  std::vector<size_t> beneath;
};

/// Room for the new value of a variable; see tw_reserve_variable.
struct Reservation {
  size_t variable = 0;
  size_t phase = 0;
  Index bytes;
  Index kept_bytes;
  Index live_bytes;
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
  /// The tensors behind its buffers.
  std::vector<Buffer> tensors = {};
  /// The tensors that it computes. A call of the model fails that would give one a negative size.
  std::vector<Buffer> computed = {};
};

struct CompiledModel {
  Target target;
  /// Under the model's own names.
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  std::vector<SizeCheck> checks;
  /// Its blocks count calls.
  ControlFlow control;

  std::vector<KernelObject> kernels;
  std::vector<KernelCall> calls;
  std::vector<Temporary> temporaries;
  std::vector<Reservation> reservations;
  Weights weights;
  /// For timing: the sizes at which the state stays, whatever the calls add to it.
  SizeValues held_sizes;

  /// Among the inputs followed by the outputs.
  [[nodiscard]] const Buffer& port(size_t position) const {
    return position < inputs.size() ? inputs[position] : outputs[position - inputs.size()];
  }
  /// The symbolic sizes that the inputs give, in order of first use.
  [[nodiscard]] std::vector<Var> symbols() const;
  /// Whether the shapes of the inputs decide a size, so that a caller can know it.
  [[nodiscard]] bool is_foreseeable(const Index& size) const;
  /// Whether a caller can know the shapes of the outputs, as NAME_run needs it to.
  [[nodiscard]] bool has_typed_entry() const;
};

}  // namespace tilewright
