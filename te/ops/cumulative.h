// Running totals along one axis.
#pragma once

#include "te/ops/operands.h"

namespace tilewright::ops {

struct RunningOptions {
  /// Leaves each element out of its own total.
  bool is_exclusive = false;
  /// Runs from the end of the axis.
  bool is_reversed = false;
};

Tensor cumulative_sum(const Tensor& x, int64_t axis, const RunningOptions& options = {});
Tensor cumulative_product(const Tensor& x, int64_t axis, const RunningOptions& options = {});
/// log(cumulative_sum(exp(x))), without overflow.
Tensor cumulative_log_sum_exp(const Tensor& x, int64_t axis);

}  // namespace tilewright::ops
