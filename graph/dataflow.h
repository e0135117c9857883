// Who reads whom in a program, by position, so that a pass never has to search for a stage.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// The positions of computed stages, in order.
using StageGroup = std::vector<size_t>;

struct Dataflow {
  explicit Dataflow(const Program& program);

  std::unordered_map<Buffer, size_t> positions;
  /// For each stage, the stages that read it, in order.
  std::vector<std::vector<size_t>> readers;
  /// Whether a stage is needed outside the kernels: by the caller, or by the runtime as a size.
  std::vector<bool> is_output;

  /// The members that a kernel made of `group` must store, because something outside needs them.
  [[nodiscard]] StageGroup results_of(const StageGroup& group) const;
};

/// For a pass that has just taken from `reader` its use of `tensor`. If that is a constant with no
/// other use, its elements are freed now, and not only when the pass drops its dead stages.
void release_operand(Program& program, const Dataflow& flow, const Buffer& tensor, size_t reader);

}  // namespace tilewright
