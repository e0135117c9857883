// The reference interpreter: slow, simple, and blind to layouts and schedules.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "te/array.h"
#include "te/stage.h"

namespace tilewright {

/// Adds the symbols that are whole axes of `tensor` and not yet known, at their sizes in `array`.
void note_sizes(const Buffer& tensor, const Array& array, SizeValues& sizes);
/// Checks `arrays` against the declared `tensors` and returns the symbolic sizes that they imply.
SizeValues bind_sizes(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays);
std::vector<int64_t> evaluate_shape(const Shape& shape, const SizeValues& sizes);

/// Computes one stage that is no part of a recurrence. `values` holds its operands. A failed
/// run-time check is a UserError.
Array interpret(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                const SizeValues& sizes = {});

/// The same into `result`. If `sizes` also gives values to some of the stage's axes, only the
/// elements at those are computed.
void interpret_slice(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                     const SizeValues& sizes, Array& result);

/// Adds each stage's tensor to `values`, which holds the inputs and whatever else the stages read.
/// A size that data decides is added to `sizes`, and announced.
void interpret_stages(const Program& program, std::unordered_map<Buffer, Array>& values,
                      SizeValues& sizes, const std::function<void(const Var&)>& on_size = nullptr);

/// Returns the outputs, given one array per Input stage, in order.
std::vector<Array> interpret(const Program& program, const std::vector<Array>& inputs);

}  // namespace tilewright
