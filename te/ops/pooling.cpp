#include "te/ops/pooling.h"

#include "te/ops/broadcast.h"
#include "te/ops/reduction.h"

namespace tilewright::ops {
namespace {

Tensor pool(std::string name, const Tensor& x, const Shape& kernel, const Window& window,
            const Scalar& fill, const Fold& fold) {
  expect_least_rank(x, 3, "the input");
  const Var n("n", x.shape()[0]);
  const Var c("c", x.shape()[1]);
  const Sliding sliding(x, kernel, window);
  const Expr element = sliding.pad(x, fill)(sliding.source(n, c));
  return compute(std::move(name), sliding.output_axes(n, c), fold(sliding.taps(), element));
}

/// How many taps of the current window an average counts.
Index counted_taps(const WindowAxis& axis, bool count_pads) {
  const Index start = Index(axis.output) * axis.stride;
  const Index low = count_pads ? 0 : axis.before;
  const Index high = axis.before + axis.input + (count_pads ? axis.after : 0);
  const Index first = max(ceil_div(low - start, axis.dilation), 0);
  const Index end = min(ceil_div(high - start, axis.dilation), axis.tap.extent());
  return max(end - first, 0);
}

/// The divisor of the average at `at`. Where it varies it is a stage, which constants decide.
Expr divisor(const Sliding& sliding, bool count_pads, DType type, const Point& at) {
  Expr count = constant(type, 1);
  std::vector<Var> axes;
  for (const WindowAxis& axis : sliding.spatial()) {
    count = count * cast(type, counted_taps(axis, count_pads));
    axes.push_back(axis.output);
  }
  if (count.as<Literal>() != nullptr) return count;
  return compute("count", axes, count)(Point(at.begin() + 2, at.end()));
}

Axes spatial_axes(const Tensor& x) {
  expect_least_rank(x, 3, "the input");
  return axis_range(2, x.rank());
}

}  // namespace

Tensor max_pool(const Tensor& x, const Shape& kernel, const Window& window) {
  return pool("pool", x, kernel, window, Scalar::lowest(x.type()), maximum);
}

Tensor max_pool_positions(const Tensor& x, const Shape& kernel, const Window& window,
                          bool column_major) {
  expect_least_rank(x, 3, "the input");
  const Var n("n", x.shape()[0]);
  const Var c("c", x.shape()[1]);
  const Sliding sliding(x, kernel, window);
  Point source = {n, c};
  Expr is_inside = true;
  for (const WindowAxis& axis : sliding.spatial()) {
    source.push_back(axis.position() - axis.before);
    is_inside = is_inside && in_range(source.back(), axis.input);
  }
  const Reducer reducer = argmax_reducer(x.type());  // Its identities lose even a tie.
  Tensor positions =
      compute("argmax", sliding.output_axes(n, c),
              reduce(reducer, sliding.taps(),
                     {select(is_inside, x(source), reducer.identities[0]),
                      select(is_inside, ravel(source, x.shape()), reducer.identities[1])}));
  if (!column_major) return positions;
  return map_elements("transposed", positions, [&](Expr rest) {
    Expr reversed = Index(0);
    for (int axis = x.rank() - 1; axis >= 2; --axis) {
      const Expr size = x.shape()[axis];
      reversed = reversed * size + rest % size;
      rest = rest / size;
    }
    return rest * element_count(Shape(x.shape().begin() + 2, x.shape().end())) + reversed;
  });
}

Tensor average_pool(const Tensor& x, const Shape& kernel, const Window& window, bool count_pads) {
  expect_float(x, "the input");
  const Tensor total =
      pool("pool", x, kernel, window, Scalar::from_real(x.type(), 0),
           [](const std::vector<Var>& taps, const Expr& v) { return sum(taps, widen(v)); });
  const std::vector<Var> axes = image_axes(total.shape());
  const Point at = as_indices(axes);
  const Expr count = divisor(Sliding(x, kernel, window), count_pads, total.type(), at);
  return compute("average", axes, cast(x.type(), total(at) / count));
}

Tensor lp_pool(const Tensor& x, const Shape& kernel, const Window& window, int64_t p) {
  expect_float(x, "the input");
  return pool("pool", x, kernel, window, Scalar::from_real(x.type(), 0), lp_norm_fold(p));
}

Tensor global_max_pool(const Tensor& x) { return reduce_max(x, spatial_axes(x), true); }

Tensor global_average_pool(const Tensor& x) {
  expect_float(x, "the input");
  return reduce_mean(x, spatial_axes(x), true);
}

Tensor global_lp_pool(const Tensor& x, int64_t p) {
  expect_float(x, "the input");
  return reduce_norm(x, spatial_axes(x), true, p);
}

}  // namespace tilewright::ops
