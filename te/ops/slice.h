// Operators that pick parts of a tensor, or join them.
#pragma once

#include <vector>

#include "te/ops/indices.h"

namespace tilewright::ops {

/// start, start + step, ... up to but excluding `end`. The two count from the end of the axis if
/// they are negative, and are then clamped to it.
struct SliceRange {
  int64_t axis = 0;
  Index start;
  Index end;
  int64_t step = 1;
};

/// What a backward range gives that starts before its axis: ONNX and NumPy disagree.
enum class EarlyStart : uint8_t { GivesFirstElement, GivesNothing };

Tensor slice(const Tensor& x, const std::vector<SliceRange>& ranges,
             EarlyStart early_start = EarlyStart::GivesFirstElement);

std::vector<Tensor> split(const Tensor& x, const std::vector<Index>& sizes, int64_t axis = 0);
/// Into `count` parts of equal size, of which the last may be smaller.
std::vector<Tensor> split_evenly(const Tensor& x, int64_t count, int64_t axis = 0);

Tensor concat(const std::vector<Tensor>& parts, int64_t axis);

/// Replaces `axis` by the axes of `indices`: ONNX's Gather. A negative index counts from the end,
/// and one out of range makes the call fail.
Tensor take(const Tensor& x, const Tensor& indices, int64_t axis = 0);
/// The same for one index that is known, which needs no check at run time. It removes `axis`.
Tensor take(const Tensor& x, const Index& index, int64_t axis = 0);

/// Each element of `indices` picks a position on `axis`, and keeps its own on the other axes:
/// ONNX's GatherElements. The indices are treated as by `take`.
Tensor take_elements(const Tensor& x, const Tensor& indices, int64_t axis = 0);
/// The last axis of `indices` holds a position on the leading axes of `x`, after `batch_axes` axes
/// that the two share: ONNX's GatherND. The indices are treated as by `take`.
Tensor take_points(const Tensor& x, const Tensor& indices, int64_t batch_axes = 0,
                   BadIndices policy = BadIndices::Fail);

/// Keeps what lies on or above (`upper`), or on or below, the given diagonal of the last two axes.
Tensor triangle(const Tensor& x, bool upper, const Index& diagonal = 0);

/// Reverses the first `lengths[b]` steps along `time_axis` of each sequence b along `batch_axis`.
Tensor reverse_sequences(const Tensor& x, const Tensor& lengths, int64_t time_axis,
                         int64_t batch_axis);

/// Inserts an axis of size `depth`, with `values[1]` at each index and `values[0]` elsewhere. A
/// negative index counts from the end, and one out of range marks nothing.
Tensor one_hot(const Tensor& indices, const Index& depth, const Tensor& values, int64_t axis = -1);

}  // namespace tilewright::ops
