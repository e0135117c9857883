// Interpreting some elements of a kernel that is too large to interpret whole.
//
// An element of the result fixes its axes. A stage that is only ever read along fixed axes has them
// fixed too, so one element of a convolution costs one sum. Stages with no fixed axis run once.
#pragma once

#include <unordered_map>
#include <vector>

#include "te/interpreter.h"

namespace tilewright {

/// How often interpreting all of `program` evaluates a value.
double interpreter_steps(const Program& program, const SizeValues& sizes);

struct Spots {
  /// Valid at `positions`.
  Array values;
  /// Row-major and ascending. The first and the last element are always among them.
  std::vector<int64_t> positions;
};

/// As many elements of the kernel's last stage as about `steps` steps give. `inputs` holds the
/// tensors of its Input stages.
Spots interpret_spots(const Program& kernel, std::unordered_map<Buffer, Array> inputs,
                      const SizeValues& sizes, double steps);

}  // namespace tilewright
