#include "te/ops/top_k.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::ops {

TopK top_k(const Tensor& x, const Index& k, int64_t given_axis, Order order) {
  const int axis = resolve_axis(given_axis, x.rank());
  const Index& extent = x.shape()[axis];
  const std::string too_many =
      fmt::format("k is {}, but must lie between 0 and {}, the size of axis {}", to_string(k),
                  to_string(extent), axis);
  if (prove_at_most(k, -1) || prove_at_most(extent + 1, k)) refuse("{}", too_many);

  Shape shape = x.shape();
  shape[axis] = k;
  const std::vector<Var> axes = make_axes(shape);
  const Var candidate("candidate", extent);
  Point source = as_indices(axes);
  source[axis] = candidate;
  const Tensor ranked =
      sort("top_k_order", {axes, static_cast<size_t>(axis), candidate, x(source), order});

  const Expr position = guarded(k <= extent, ranked(as_indices(axes)), too_many);
  source[axis] = checked_index(position, extent, too_many);
  const auto checked = [&](std::string name, const Expr& value) {
    return with_size_check(compute(std::move(name), axes, value), {k <= extent, too_many});
  };
  const Tensor values = checked("top_k", x(source));
  return {values, prove_at_most(k, extent) ? ranked : checked("top_k_positions", position)};
}

TopK sorted(const Tensor& x, int64_t axis, Order order) {
  return top_k(x, x.shape()[resolve_axis(axis, x.rank())], axis, order);
}

}  // namespace tilewright::ops
