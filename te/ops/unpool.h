// Operators that put what a sliding window took back into an image.
#pragma once

#include <optional>

#include "te/ops/window.h"

namespace tilewright::ops {

/// Puts `x` at `positions`, as `max_pool_positions` gives them, in a tensor of zeros. That has the
/// shape `image`, or else the smallest that pools to the shape of `x`.
Tensor max_unpool(const Tensor& x, const Tensor& positions, const Shape& kernel,
                  const Window& window = {}, const std::optional<Shape>& image = {});

/// `columns` is [n, channels * taps, windows]. Each element is added where its tap of its window
/// lies in [n, channels, image...]: ONNX's Col2Im.
Tensor columns_to_image(const Tensor& columns, const Shape& image, const Shape& kernel,
                        const Window& window = {});

}  // namespace tilewright::ops
