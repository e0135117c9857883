// Transposed convolution over any number of spatial axes: the gradient of `conv` for its input.
//
// Tap k of input element i lands at i * stride + k * dilation, so taps that lie a period apart land
// on the same outputs. Each such phase is an ordinary convolution, and the result interleaves them.
// Phases with equally many taps share one convolution. With 4 taps and the stride 2:
//
//   conv[phase: 2, q] = sum[t: 2](x[q - t] * w[phase + 2 * t])
//   y[p] = conv[p % 2, p // 2]
#pragma once

#include <optional>
#include <vector>

#include "te/ops/window.h"

namespace tilewright::ops {

struct TransposedWindow {
  /// That of the convolution which is transposed, so its pads remove elements from the result. The
  /// Same kinds give `stride` elements for each one of the input.
  Window window = {};
  /// Lengthens each spatial axis of the result at its end.
  std::vector<int64_t> output_padding = {};
  /// The spatial sizes of the result, which then decide the pads. An odd element is removed from
  /// the end with SameUpper, and else from the start. What no tap reaches is zero, at the end.
  Shape output_shape = {};
};

/// `x` is [n, channels, spatial...], `weights` is [channels, filters / groups, kernel...] and
/// `bias` is [filters].
Tensor conv_transpose(const Tensor& x, const Tensor& weights,
                      const std::optional<Tensor>& bias = {}, const TransposedWindow& window = {},
                      int64_t groups = 1);

}  // namespace tilewright::ops
