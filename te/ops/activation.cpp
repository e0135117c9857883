#include "te/ops/activation.h"

#include <cmath>
#include <numbers>

#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"

namespace tilewright::ops {
namespace {

Expr unit_clamp(const Expr& x) { return min(max(x, 0), 1); }

/// log(1 + exp(x)), in a form that cannot overflow. Both terms take the same side at 0, which abs
/// would not, so the derivative is right there too.
Expr smooth_ramp(const Expr& x) { return max(x, 0) + log1p(exp(choose(x > 0, -x, x))); }

}  // namespace

Tensor relu(const Tensor& x) {
  return map_elements("relu", x, [](const Expr& v) { return max(v, 0); });
}

Tensor leaky_relu(const Tensor& x, double alpha) {
  return map_floats("leaky_relu", x, [=](const Expr& v) { return choose(v < 0, v * alpha, v); });
}

Tensor prelu(const Tensor& x, const Tensor& slope) {
  return zip_elements("prelu", x, conform_broadcast(slope, x.shape(), "the slope"),
                      [](const Expr& v, const Expr& s) { return choose(v < 0, v * s, v); });
}

Tensor thresholded_relu(const Tensor& x, double alpha) {
  return map_floats("thresholded", x, [=](const Expr& v) { return choose(v > alpha, v, 0); });
}

Tensor clip(const Tensor& x, const std::optional<Expr>& low, const std::optional<Expr>& high) {
  return map_elements("clip", x, [&](const Expr& v) {
    const Expr raised = low ? max(v, *low) : v;
    return high ? min(raised, *high) : raised;
  });
}

Tensor shrink(const Tensor& x, double bias, double lambda) {
  return map_elements("shrink", x, [&](const Expr& element) {
    const Expr v = is_float(x.type()) ? widen(element) : cast(DType::F64, element);
    return cast(x.type(), choose(v < -lambda, v + bias, choose(v > lambda, v - bias, 0)));
  });
}

Tensor elu(const Tensor& x, double alpha) {
  return map_floats("elu", x, [=](const Expr& v) { return choose(v < 0, alpha * expm1(v), v); });
}

Tensor celu(const Tensor& x, double alpha) {
  return map_floats("celu", x,
                    [=](const Expr& v) { return choose(v < 0, alpha * expm1(v / alpha), v); });
}

Tensor selu(const Tensor& x, double alpha, double gamma) {
  return map_floats("selu", x,
                    [=](const Expr& v) { return gamma * choose(v < 0, alpha * expm1(v), v); });
}

Tensor sigmoid(const Tensor& x) {
  return map_floats("sigmoid", x, [](const Expr& v) { return sigmoid(v); });
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return map_floats("hard_sigmoid", x, [=](const Expr& v) { return unit_clamp(v * alpha + beta); });
}

Tensor swish(const Tensor& x, double alpha) {
  return map_floats("swish", x, [=](const Expr& v) { return v * sigmoid(v * alpha); });
}

Tensor hard_swish(const Tensor& x) {
  return map_floats("hard_swish", x,
                    [](const Expr& v) { return v * unit_clamp(v * (1.0 / 6) + 0.5); });
}

Tensor softplus(const Tensor& x) { return map_floats("softplus", x, smooth_ramp); }

Tensor softsign(const Tensor& x) {
  return map_floats("softsign", x, [](const Expr& v) { return v / (1 + abs(v)); });
}

Tensor mish(const Tensor& x) {
  return map_floats("mish", x, [](const Expr& v) { return v * tanh(smooth_ramp(v)); });
}

Tensor gelu(const Tensor& x) {
  return map_floats(
      "gelu", x, [](const Expr& v) { return 0.5 * v * (1 + erf(v * (std::numbers::sqrt2 / 2))); });
}

Tensor gelu_tanh(const Tensor& x) {
  // (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel for negative u.
  const double factor = 2 * std::sqrt(2 / std::numbers::pi);
  return map_floats(
      "gelu", x, [=](const Expr& v) { return v * sigmoid(factor * (v + 0.044715 * v * v * v)); });
}

Tensor gated(const Tensor& gate, const Tensor& value,
             const std::function<Tensor(const Tensor&)>& activation) {
  expect_float(gate, "the gate");
  expect_type(value, gate.type(), "the value, like the gate,");
  const Tensor factor = activation(ops::cast(gate, working_type(gate.type())));
  return zip_elements(
      "gated", {factor, conform(value, gate.shape(), "the value, like the gate,")},
      [&](const std::vector<Expr>& v) { return cast(gate.type(), v[0] * widen(v[1])); });
}

}  // namespace tilewright::ops
