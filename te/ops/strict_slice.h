// Picking parts of a tensor as TensorFlow does it: no position counts from the end or is clamped,
// and one outside the tensor is an error.
#pragma once

#include "te/ops/operands.h"

namespace tilewright::ops {

/// The box of `shape` that starts at `first`.
Tensor crop(const Tensor& x, const Point& first, const Shape& shape);

/// As `take`, but the first `batch_axes` axes of `indices` are those of `x`, and appear once.
Tensor take_batched(const Tensor& x, const Tensor& indices, int64_t axis, int64_t batch_axes);

/// As `pad`, with a mirror image that includes the edge: a b c becomes b a a b c. No pad is longer
/// than its axis.
Tensor pad_symmetric(const Tensor& x, const std::vector<Index>& pads);

}  // namespace tilewright::ops
