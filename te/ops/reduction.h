// Reductions over some axes of a tensor. With `keep_dims` those stay, with size 1. An empty list
// reduces over nothing, so that each element forms a set of its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

Tensor reduce_sum(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_prod(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_min(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_max(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_mean(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_sum_square(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_norm(const Tensor& x, const Axes& axes, bool keep_dims, int64_t p);
Tensor reduce_log_sum(const Tensor& x, const Axes& axes, bool keep_dims);
Tensor reduce_log_sum_exp(const Tensor& x, const Axes& axes, bool keep_dims);

/// Positions along `axis`, as i64.
Tensor arg_min(const Tensor& x, int64_t axis, bool keep_dims, Tie tie = Tie::First);
Tensor arg_max(const Tensor& x, int64_t axis, bool keep_dims, Tie tie = Tie::First);

/// Reduces `element` over `axes`, as `sum` and `maximum` do.
using Fold = std::function<Expr(const std::vector<Var>& axes, const Expr& element)>;

Fold lp_norm_fold(int64_t p);

/// The axes of one reduction, for operators that read more than one tensor in it.
struct ReductionAxes {
  ReductionAxes(const Shape& shape, const Axes& axes, bool keep_dims);

  /// The number of elements in each set, as a value of `type`.
  [[nodiscard]] Expr count(DType type) const;

  std::vector<Var> result;
  std::vector<Var> reduced;
  /// The current element of the operand.
  Point source;
};

Tensor reduce_with(std::string name, const Tensor& x, const Axes& axes, bool keep_dims,
                   const Fold& fold);

}  // namespace tilewright::ops
