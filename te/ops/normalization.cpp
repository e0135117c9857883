#include "te/ops/normalization.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"
#include "te/ops/reduction.h"
#include "te/ops/reshape.h"
#include "te/ops/window.h"

namespace tilewright::ops {
namespace {

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// In two passes: E[x * x] - E[x] * E[x] cancels when the mean is large.
Moments moments(const Tensor& x, const ReductionAxes& over) {
  const Expr element = widen(x(over.source));
  const Expr count = over.count(element.type());
  const Tensor mean = compute("mean", over.result, sum(over.reduced, element) / count);
  const Expr offset = element - mean(as_indices(over.result));
  return {mean, compute("variance", over.result, sum(over.reduced, offset * offset) / count)};
}

Tensor inverse_root(const Tensor& variance, double epsilon) {
  return map_elements("inverse", variance, [=](const Expr& v) { return 1 / sqrt(v + epsilon); });
}

void check_image(const Tensor& x) {
  expect_float(x, "the input");
  expect_least_rank(x, 2, "the input");
}

/// The element of `parameter` for channel `c` of `x`, in the working type.
Expr of_channel(const Tensor& parameter, const Tensor& x, const Var& c, std::string_view role) {
  expect_float(parameter, role);
  return cast(working_type(x.type()), conform(parameter, {x.shape()[1]}, role)(c));
}

/// The element of `parameter` that is broadcast to `at` in `x`, in the working type.
Expr of_point(const Tensor& parameter, const Tensor& x, const Point& at, std::string_view role) {
  expect_float(parameter, role);
  const Tensor fitted = conform_broadcast(parameter, x.shape(), role);
  return cast(working_type(x.type()), read_broadcast(fitted, at));
}

/// Normalises each run of `members` channels of each image on its own.
Tensor normalize_groups(const Tensor& x, const Tensor& scale, const Tensor& bias,
                        const Index& groups, const Index& members, double epsilon) {
  Shape grouped = x.shape();
  grouped[1] = members;
  grouped.insert(grouped.begin() + 1, groups);
  ReductionAxes over(grouped, axis_range(2, x.rank() + 1), false);
  over.source[2] += over.source[1] * members;
  over.source.erase(over.source.begin() + 1);
  const auto [mean, variance] = moments(x, over);
  const Tensor inverse = inverse_root(variance, epsilon);

  const std::vector<Var> axes = image_axes(x.shape());
  const Point group = {axes[0], floor_div(axes[1], members)};
  const Expr normal = (widen(x(as_indices(axes))) - mean(group)) * inverse(group);
  const Expr result = normal * of_channel(scale, x, axes[1], "the scale") +
                      of_channel(bias, x, axes[1], "the bias");
  return compute("normalized", axes, cast(x.type(), result));
}

ReductionAxes trailing_axes(const Tensor& x, int64_t axis) {
  expect_float(x, "the input");
  return ReductionAxes(x.shape(), axis_range(resolve_axis(axis, x.rank()), x.rank()), true);
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon) {
  if (x.rank() == 1) {
    return squeeze(batch_norm(unsqueeze(x, {1}), scale, bias, mean, variance, epsilon), {1});
  }
  check_image(x);
  const Var c("c", x.shape()[1]);
  const Expr deviation = sqrt(of_channel(variance, x, c, "the variance") + epsilon);
  const Tensor factor = compute("scale", {c}, of_channel(scale, x, c, "the scale") / deviation);
  const Tensor shift =
      compute("shift", {c},
              of_channel(bias, x, c, "the bias") - of_channel(mean, x, c, "the mean") * factor(c));
  const std::vector<Var> axes = image_axes(x.shape());
  const Expr result = widen(x(as_indices(axes))) * factor(axes[1]) + shift(axes[1]);
  return compute("normalized", axes, cast(x.type(), result));
}

TrainedNorm training_batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias,
                                const Tensor& mean, const Tensor& variance, double momentum,
                                double epsilon) {
  if (x.rank() == 1) {
    TrainedNorm norm =
        training_batch_norm(unsqueeze(x, {1}), scale, bias, mean, variance, momentum, epsilon);
    norm.result = squeeze(norm.result, {1});
    return norm;
  }
  check_image(x);
  Axes others = axis_range(0, x.rank());
  std::erase(others, 1);
  const Moments own = moments(x, ReductionAxes(x.shape(), others, false));
  const auto moved = [&](const Tensor& running, const Tensor& current, std::string_view role) {
    const Var c("c", x.shape()[1]);
    const Expr blend = of_channel(running, x, c, role) * momentum + current(c) * (1 - momentum);
    return compute("running", {c}, cast(running.type(), blend));
  };
  return {batch_norm(x, scale, bias, own.mean, own.variance, epsilon),
          moved(mean, own.mean, "the mean"), moved(variance, own.variance, "the variance")};
}

Tensor instance_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, double epsilon) {
  check_image(x);
  return normalize_groups(x, scale, bias, x.shape()[1], 1, epsilon);
}

Tensor group_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, int64_t groups,
                  double epsilon) {
  check_image(x);
  const Index& channels = x.shape()[1];
  if (groups < 1 || floor_mod(channels, groups) != 0) {
    refuse("{} channels cannot form {} groups; the group count must be positive and divide them",
           to_string(channels), groups);
  }
  return normalize_groups(x, scale, bias, groups, floor_div(channels, groups), epsilon);
}

LayerNorm layer_norm(const Tensor& x, const Tensor& scale, const std::optional<Tensor>& bias,
                     int64_t axis, double epsilon) {
  const Moments found = moments(x, trailing_axes(x, axis));
  const Tensor inverse = inverse_root(found.variance, epsilon);
  const Tensor result = compute("normalized", x.shape(), [&](const Point& at) {
    const Expr normal =
        (widen(x(at)) - read_broadcast(found.mean, at)) * read_broadcast(inverse, at);
    const Expr scaled = normal * of_point(scale, x, at, "the scale");
    return cast(x.type(), bias ? scaled + of_point(*bias, x, at, "the bias") : scaled);
  });
  return {result, found.mean, inverse};
}

Tensor rms_norm(const Tensor& x, const Tensor& scale, int64_t axis, double epsilon) {
  const ReductionAxes over = trailing_axes(x, axis);
  const Expr element = widen(x(over.source));
  const Expr mean_square = sum(over.reduced, element * element) / over.count(element.type());
  const Tensor inverse = inverse_root(compute("square", over.result, mean_square), epsilon);
  return compute("normalized", x.shape(), [&](const Point& at) {
    const Expr normal = widen(x(at)) * read_broadcast(inverse, at);
    return cast(scale.type(), normal * of_point(scale, x, at, "the scale"));
  });
}

Tensor mean_variance_norm(const Tensor& x, const Axes& axes, double epsilon) {
  expect_float(x, "the input");
  const auto [mean, variance] = moments(x, ReductionAxes(x.shape(), axes, true));
  return zip_elements("normalized", {x, mean, variance}, [&](const std::vector<Expr>& v) {
    return cast(x.type(), (widen(v[0]) - v[1]) / (sqrt(v[2]) + epsilon));
  });
}

Tensor lp_norm(const Tensor& x, int64_t axis, int64_t p) {
  expect_float(x, "the input");
  return zip_elements(
      "normalized", x, reduce_norm(x, {axis}, true, p),
      [](const Expr& v, const Expr& norm) { return choose(equal(norm, 0), 0, v / norm); });
}

Tensor lrn(const Tensor& x, int64_t size, double alpha, double beta, double bias) {
  check_image(x);
  if (size < 1) refuse("the size is {}; give a count of channels, 1 or more", size);
  const std::vector<Var> axes = image_axes(x.shape());
  const Var rc("rc", size);
  Point neighbour = as_indices(axes);
  neighbour[1] += Index(rc) - (size - 1) / 2;
  const Expr value = select(in_range(neighbour[1], x.shape()[1]), widen(x(neighbour)), 0);
  const Expr energy = bias + alpha / static_cast<double>(size) * sum({rc}, value * value);
  return compute("lrn", axes, cast(x.type(), widen(x(as_indices(axes))) / pow(energy, beta)));
}

}  // namespace tilewright::ops
