#include "te/ops/conv.h"

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright::ops {
namespace {

void check_operands(const Tensor& x, const Tensor& weights, int64_t groups) {
  expect_least_rank(x, 3, "the input");
  expect_rank(weights, x.rank(), "the weights, like the input,");
  expect_type(weights, x.type(), "the weights, like the input,");
  const Index& filters = weights.shape()[0];
  if (groups < 1 || floor_mod(filters, groups) != 0) {
    refuse("{} filters cannot form {} groups; the group count must be positive and divide them",
           to_string(filters), groups);
  }
  const Index channels = weights.shape()[1] * groups;
  if (certainly_differ(x.shape()[1], channels)) {
    refuse(
        "the input {} has {} channels, but the weights {} expect {}{}; weights are [filters, "
        "channels / groups, kernel...]",
        type_of(x), to_string(x.shape()[1]), type_of(weights), to_string(channels),
        groups > 1 ? fmt::format(" in {} groups", groups) : "");
  }
}

}  // namespace

Tensor add_channel_bias(const Tensor& x, const Tensor& bias) {
  expect_type(bias, x.type(), "the bias, like the input,");
  const Tensor per_filter = conform(bias, {x.shape()[1]}, "the bias");
  const std::vector<Var> axes = image_axes(x.shape());
  return compute("biased", axes, x(as_indices(axes)) + per_filter(axes[1]));
}

Tensor conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
            const Window& window, int64_t groups) {
  check_operands(x, weights, groups);
  const Shape& filter = weights.shape();
  Shape input_shape = x.shape();
  input_shape[1] = filter[1] * groups;

  const Var n("n", x.shape()[0]);
  const Var c("c", filter[0]);
  const Var rc("rc", filter[1]);
  const Sliding sliding(x, Shape(filter.begin() + 2, filter.end()), window);
  const Tensor padded =
      sliding.pad(conform(x, input_shape, "the input"), Scalar::from_integer(x.type(), 0));

  std::vector<Var> reduced = {rc};
  append(reduced, sliding.taps());
  Point tap = {c};
  append(tap, reduced);
  const Index group = groups == 1 ? 0 : floor_div(c, floor_div(filter[0], groups));
  const Expr product = padded(sliding.source(n, group * filter[1] + rc)) * weights(tap);
  const Tensor result = compute("conv", sliding.output_axes(n, c), sum(reduced, product));
  return bias ? add_channel_bias(result, *bias) : result;
}

}  // namespace tilewright::ops
