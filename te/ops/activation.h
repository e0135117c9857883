// Activation functions. The defaults are those of ONNX.
#pragma once

#include <functional>
#include <optional>

#include "te/tensor.h"

namespace tilewright::ops {

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double alpha = 0.01);
/// `slope` broadcasts to `x`.
Tensor prelu(const Tensor& x, const Tensor& slope);
Tensor thresholded_relu(const Tensor& x, double alpha = 1);
/// A bound is a number, or an element of another tensor. Where they cross, `high` wins.
Tensor clip(const Tensor& x, const std::optional<Expr>& low, const std::optional<Expr>& high);
Tensor shrink(const Tensor& x, double bias = 0, double lambda = 0.5);

constexpr double kSeluAlpha = 1.67326319217681884765625;
constexpr double kSeluGamma = 1.05070102214813232421875;

Tensor elu(const Tensor& x, double alpha = 1);
Tensor celu(const Tensor& x, double alpha = 1);
Tensor selu(const Tensor& x, double alpha = kSeluAlpha, double gamma = kSeluGamma);

Tensor sigmoid(const Tensor& x);
Tensor hard_sigmoid(const Tensor& x, double alpha = 0.2, double beta = 0.5);
Tensor swish(const Tensor& x, double alpha = 1);
Tensor hard_swish(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softsign(const Tensor& x);
Tensor mish(const Tensor& x);
Tensor gelu(const Tensor& x);
/// The approximation of `gelu` through tanh.
Tensor gelu_tanh(const Tensor& x);

/// activation(gate) * value, for two tensors of one shape: SwiGLU, GeGLU and their like.
Tensor gated(const Tensor& gate, const Tensor& value,
             const std::function<Tensor(const Tensor&)>& activation);

}  // namespace tilewright::ops
