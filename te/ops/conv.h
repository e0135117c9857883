// Convolution over any number of spatial axes.
#pragma once

#include <optional>

#include "te/ops/window.h"

namespace tilewright::ops {

/// `x` is [n, channels, spatial...], `weights` is [filters, channels / groups, kernel...] and
/// `bias` is [filters]. The stages are `padded` (if there is padding), `conv` and `biased`.
Tensor conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias = {},
            const Window& window = {}, int64_t groups = 1);

/// `x` is [n, channels, spatial...] and `bias` is [channels].
Tensor add_channel_bias(const Tensor& x, const Tensor& bias);

}  // namespace tilewright::ops
