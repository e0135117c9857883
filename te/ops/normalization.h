// Normalisation layers. Statistics are kept in the working type.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

constexpr double kDefaultEpsilon = 1e-5;

/// The parameters have one element per channel, and a vector has one channel. They become the
/// stages `scale` and `shift`, so that the result is x * scale + shift, which the graph can fold
/// into a convolution.
Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon = kDefaultEpsilon);

struct TrainedNorm {
  Tensor result;
  Tensor mean;
  Tensor variance;
};

/// Normalises by the statistics of `x` itself, and moves the running `mean` and `variance` toward
/// them, keeping the share `momentum`.
TrainedNorm training_batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias,
                                const Tensor& mean, const Tensor& variance, double momentum,
                                double epsilon = kDefaultEpsilon);

Tensor instance_norm(const Tensor& x, const Tensor& scale, const Tensor& bias,
                     double epsilon = kDefaultEpsilon);
/// `scale` and `bias` have one element per channel.
Tensor group_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, int64_t groups,
                  double epsilon = kDefaultEpsilon);

struct LayerNorm {
  Tensor result;
  Tensor mean;
  Tensor inverse_deviation;
};

/// These two normalise over `axis` and all later axes. `scale` and `bias` broadcast to `x`.
LayerNorm layer_norm(const Tensor& x, const Tensor& scale, const std::optional<Tensor>& bias,
                     int64_t axis = -1, double epsilon = kDefaultEpsilon);
Tensor rms_norm(const Tensor& x, const Tensor& scale, int64_t axis = -1,
                double epsilon = kDefaultEpsilon);

/// Here `epsilon` is added outside the root.
Tensor mean_variance_norm(const Tensor& x, const Axes& axes, double epsilon = 1e-9);
/// Divides by the p-norm along `axis`. A vector of zeros stays zero.
Tensor lp_norm(const Tensor& x, int64_t axis = -1, int64_t p = 2);
/// Local response normalisation, over `size` neighbouring channels.
Tensor lrn(const Tensor& x, int64_t size, double alpha = 1e-4, double beta = 0.75, double bias = 1);

}  // namespace tilewright::ops
