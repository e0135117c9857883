#include "te/ops/reduction.h"

#include <limits>

#include "ir/error.h"
#include "ir/extents.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"

namespace tilewright::ops {
namespace {

/// Roots and logarithms of integers go through f64.
Expr as_real(const Expr& value) {
  return is_integer(value.type()) ? cast(DType::F64, value) : widen(value);
}

Expr count_of(const std::vector<Var>& axes, DType type) {
  return cast(type, element_count(extents_of(axes)));
}

}  // namespace

ReductionAxes::ReductionAxes(const Shape& shape, const Axes& axes, bool keep_dims) {
  const Axes chosen = resolve_axes(axes, static_cast<int>(shape.size()));
  const std::vector<Var> all = make_axes(shape);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (contains(chosen, i)) {
      source.emplace_back(reduced.emplace_back("r" + all[i].name(), shape[i]));
      if (keep_dims) result.emplace_back(all[i].name(), 1);
    } else {
      source.emplace_back(result.emplace_back(all[i]));
    }
  }
  if (reduced.empty()) reduced.emplace_back("r", 1);
}

Expr ReductionAxes::count(DType type) const { return count_of(reduced, type); }

Tensor reduce_with(std::string name, const Tensor& x, const Axes& axes, bool keep_dims,
                   const Fold& fold) {
  const ReductionAxes over(x.shape(), axes, keep_dims);
  return compute(std::move(name), over.result, fold(over.reduced, x(over.source)));
}

Fold lp_norm_fold(int64_t p) {
  if (p < 1) refuse("there is no norm with p = {}; p must be 1 or more", p);
  return [p](const std::vector<Var>& axes, const Expr& element) {
    if (p == 1) return sum(axes, abs(element));
    const Expr v = as_real(element);
    const Expr norm = p == 2 ? sqrt(sum(axes, v * v))
                             : pow(sum(axes, pow(abs(v), p)), 1 / static_cast<double>(p));
    return cast(element.type(), norm);
  };
}

Tensor reduce_sum(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("sum", x, axes, keep_dims, sum);
}

Tensor reduce_prod(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("prod", x, axes, keep_dims, product);
}

Tensor reduce_min(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("min", x, axes, keep_dims, minimum);
}

Tensor reduce_max(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("max", x, axes, keep_dims, maximum);
}

Tensor reduce_mean(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("mean", x, axes, keep_dims, [](const std::vector<Var>& over, const Expr& v) {
    // Neither the total nor the count need fit a narrow integer.
    const DType wide = is_signed(v.type()) ? DType::I64 : DType::U64;
    const Expr total = sum(over, is_integer(v.type()) ? cast(wide, v) : widen(v));
    return cast(v.type(), truncating_div(total, count_of(over, total.type())));
  });
}

Tensor reduce_sum_square(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("squares", x, axes, keep_dims,
                     [](const std::vector<Var>& over, const Expr& v) { return sum(over, v * v); });
}

Tensor reduce_norm(const Tensor& x, const Axes& axes, bool keep_dims, int64_t p) {
  return reduce_with("norm", x, axes, keep_dims, lp_norm_fold(p));
}

Tensor reduce_log_sum(const Tensor& x, const Axes& axes, bool keep_dims) {
  return reduce_with("log", x, axes, keep_dims, [](const std::vector<Var>& over, const Expr& v) {
    return cast(v.type(), log(sum(over, as_real(v))));
  });
}

Tensor reduce_log_sum_exp(const Tensor& x, const Axes& axes, bool keep_dims) {
  const Tensor peak = reduce_max(x, axes, keep_dims);
  const ReductionAxes over(x.shape(), axes, keep_dims);
  // Taking the peak out keeps exp in range, but an infinite one would give inf - inf.
  const Expr top = as_real(peak(as_indices(over.result)));
  const Expr shift = choose(abs(top) < std::numeric_limits<double>::infinity(), top, 0);
  const Expr total = sum(over.reduced, exp(as_real(x(over.source)) - shift));
  return compute("log", over.result, cast(x.type(), log(total) + shift));
}

Tensor arg_min(const Tensor& x, int64_t axis, bool keep_dims, Tie tie) {
  const ReductionAxes over(x.shape(), {axis}, keep_dims);
  return compute("argmin", over.result, argmin(over.reduced, x(over.source), tie));
}

Tensor arg_max(const Tensor& x, int64_t axis, bool keep_dims, Tie tie) {
  const ReductionAxes over(x.shape(), {axis}, keep_dims);
  return compute("argmax", over.result, argmax(over.reduced, x(over.source), tie));
}

}  // namespace tilewright::ops
