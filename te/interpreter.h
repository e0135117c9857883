// The reference interpreter: slow, simple, and blind to layouts and schedules.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "te/array.h"
#include "te/stage.h"

namespace tilewright {

using SizeValues = std::unordered_map<Var, int64_t>;

/// Checks `arrays` against the declared `tensors` and returns the symbolic sizes that they imply.
SizeValues bind_sizes(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays);
std::vector<int64_t> evaluate_shape(const Shape& shape, const SizeValues& sizes);

/// Computes one stage that is no part of a recurrence. `values` holds its operands. A failed
/// run-time check is a UserError.
Array interpret(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                const SizeValues& sizes = {});

/// Adds each stage's tensor to `values`, which holds the inputs and whatever else the stages read.
/// A size that data decides is added to `sizes`, and announced.
void interpret_stages(const Program& program, std::unordered_map<Buffer, Array>& values,
                      SizeValues& sizes, const std::function<void(const Var&)>& on_size = nullptr);

/// Returns the outputs, given one array per Input stage, in order.
std::vector<Array> interpret(const Program& program, const std::vector<Array>& inputs);

}  // namespace tilewright
