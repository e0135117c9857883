#include "te/ops/cumulative.h"

#include <limits>

#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"

namespace tilewright::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor running(const std::string& name, const BinaryFunction& combine, double identity,
               const Tensor& x, int64_t given_axis, const RunningOptions& options) {
  if (x.type() == DType::Bool) refuse("booleans have no running total; convert them to i32 first");
  const int axis = resolve_axis(given_axis, x.rank());
  const Expr start = constant(working_type(x.type()), identity);
  const auto term = [&](Point at) {
    if (options.is_exclusive) at[axis] += options.is_reversed ? 1 : -1;
    return select(in_range(at[axis], x.shape()[axis]), widen(x(at)), start);
  };
  const auto next = [&](const Tensor& previous) {
    return compute(name + "_next", x.shape(),
                   [&](const Point& at) { return combine(previous(at), term(at)); });
  };
  const Order sense = options.is_reversed ? Order::Descending : Order::Ascending;
  return ops::cast(scan(name, make_axes(x.shape()), axis, start, next, sense), x.type());
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int64_t axis, const RunningOptions& options) {
  return running("cumulative_sum", std::plus(), 0, x, axis, options);
}

Tensor cumulative_product(const Tensor& x, int64_t axis, const RunningOptions& options) {
  return running("cumulative_product", std::multiplies(), 1, x, axis, options);
}

Tensor cumulative_log_sum_exp(const Tensor& x, int64_t axis) {
  expect_float(x, "the input");
  const auto log_add_exp = [](const Expr& a, const Expr& b) {
    const Expr is_first_larger = a > b;
    const Expr high = choose(is_first_larger, a, b);
    const Expr low = choose(is_first_larger, b, a);
    // Two infinities of one sign have no difference.
    const Expr is_infinite = equal(low, high) && equal(abs(high), kInfinity);
    return high + log1p(exp(choose(is_infinite, 0, low - high)));
  };
  return running("cumulative_log_sum_exp", log_add_exp, -kInfinity, x, axis, {});
}

}  // namespace tilewright::ops
