// Softmax and its relatives. The elements along all of `axes` form one distribution.
#pragma once

#include "te/ops/operands.h"

namespace tilewright::ops {

/// The stages are `max`, `exp`, `sum` and `softmax`.
Tensor softmax(const Tensor& x, const Axes& axes = {-1});
/// The same, but where all elements are minus infinity it gives zeros, not NaN.
Tensor softmax_or_zeros(const Tensor& x, const Axes& axes = {-1});
Tensor log_softmax(const Tensor& x, const Axes& axes = {-1});
/// 1 at the first maximum, and 0 elsewhere.
Tensor hardmax(const Tensor& x, const Axes& axes = {-1});

}  // namespace tilewright::ops
