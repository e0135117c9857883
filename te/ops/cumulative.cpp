#include "te/ops/cumulative.h"

#include "ir/error.h"
#include "te/ops/elementwise.h"

namespace tilewright::ops {
namespace {

Tensor running(const std::string& name, Op op, int identity, const Tensor& x, int64_t given_axis,
               const RunningOptions& options) {
  if (x.type() == DType::Bool) refuse("booleans have no running total; convert them to i32 first");
  const int axis = resolve_axis(given_axis, x.rank());
  const Expr start = constant(working_type(x.type()), identity);
  const auto term = [&](Point at) {
    if (options.is_exclusive) at[axis] += options.is_reversed ? 1 : -1;
    return select(in_range(at[axis], x.shape()[axis]), widen(x(at)), start);
  };
  const auto next = [&](const Tensor& previous) {
    return compute(name + "_next", x.shape(),
                   [&](const Point& at) { return operate(op, {previous(at), term(at)}); });
  };
  const Order sense = options.is_reversed ? Order::Descending : Order::Ascending;
  return ops::cast(scan(name, make_axes(x.shape()), axis, start, next, sense), x.type());
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, int64_t axis, const RunningOptions& options) {
  return running("cumulative_sum", Op::Add, 0, x, axis, options);
}

Tensor cumulative_product(const Tensor& x, int64_t axis, const RunningOptions& options) {
  return running("cumulative_product", Op::Mul, 1, x, axis, options);
}

}  // namespace tilewright::ops
