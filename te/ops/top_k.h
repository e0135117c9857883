// The largest or smallest elements along an axis.
#pragma once

#include "te/ops/operands.h"

namespace tilewright::ops {

struct TopK {
  Tensor values;
  /// Along the axis, as i64.
  Tensor positions;
};

/// The first `k` elements in the given order. Equal ones keep their order, and NaN is the largest.
TopK top_k(const Tensor& x, const Index& k, int64_t axis = -1, Order order = Order::Descending);
/// All of the elements.
TopK sorted(const Tensor& x, int64_t axis = -1, Order order = Order::Ascending);

}  // namespace tilewright::ops
