#include "te/ops/softmax.h"

#include <algorithm>

#include "te/ops/broadcast.h"
#include "te/ops/reduction.h"

namespace tilewright::ops {
namespace {

Tensor normalized_powers(const Tensor& x, const Axes& axes, bool may_be_zeros) {
  expect_float(x, "the input");
  const auto unless = [&](const Expr& value, const Expr& spoiler, int replacement) {
    return may_be_zeros ? choose(equal(value, spoiler), replacement, value) : value;
  };
  const Tensor powers =
      zip_elements("exp", x, reduce_max(x, axes, true), [&](const Expr& v, const Expr& peak) {
        return exp(widen(v) - unless(widen(peak), Scalar::lowest(working_type(x.type())), 0));
      });
  return zip_elements(
      "softmax", powers, reduce_sum(powers, axes, true),
      [&](const Expr& v, const Expr& total) { return cast(x.type(), v / unless(total, 0, 1)); });
}

}  // namespace

Tensor softmax(const Tensor& x, const Axes& axes) { return normalized_powers(x, axes, false); }

Tensor softmax_or_zeros(const Tensor& x, const Axes& axes) {
  return normalized_powers(x, axes, true);
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  expect_float(x, "the input");
  const Tensor shifted =
      zip_elements("shifted", x, reduce_max(x, axes, true),
                   [](const Expr& v, const Expr& peak) { return widen(v) - widen(peak); });
  const Tensor offset = reduce_with(
      "log", shifted, axes, true,
      [](const std::vector<Var>& over, const Expr& v) { return log(sum(over, exp(v))); });
  return zip_elements("log_softmax", shifted, offset,
                      [&](const Expr& v, const Expr& total) { return cast(x.type(), v - total); });
}

Tensor hardmax(const Tensor& x, const Axes& axes) {
  expect_float(x, "the input");
  Axes sorted = resolve_axes(axes, x.rank());
  std::ranges::sort(sorted);
  if (element_count(x.shape()) == 0) return x;
  const Tensor winner =
      reduce_with("argmax", x, sorted, true,
                  [](const std::vector<Var>& over, const Expr& v) { return argmax(over, v); });
  return compute("hardmax", x.shape(), [&](const Point& at) {
    Index position;
    for (const int64_t axis : sorted) position = position * x.shape()[axis] + at[axis];
    return cast(x.type(), equal(read_broadcast(winner, at), position));
  });
}

}  // namespace tilewright::ops
