// Linear quantisation: an integer q stands for (q - zero point) * scale.
#pragma once

#include <optional>

#include "te/ops/window.h"

namespace tilewright::ops {

/// The scale and the zero point hold one element for the whole tensor, or one for each position on
/// `axis`. With a `block`, they have the tensor's shape but one element for each block on `axis`.
struct Quantization {
  Tensor scale;
  std::optional<Tensor> zero_point = {};
  int64_t axis = 1;
  int64_t block = 0;
};

/// Divides in the type `precision`, or else the scale's, rounds ties to even, and saturates.
Tensor quantize(const Tensor& x, const Quantization& quantization, DType type,
                std::optional<DType> precision = {});
Tensor dequantize(const Tensor& x, const Quantization& quantization, DType type);

struct Quantized {
  Tensor values;
  Tensor scale;
  Tensor zero_point;
};

/// To u8, over the range that `x` and 0 span. With `is_per_slice`, each position on the first axis
/// has a range of its own.
Quantized quantize_to_fit(const Tensor& x, bool is_per_slice = false);

/// Products of 8-bit integers less their zero points, as i32. The first factor may have a zero
/// point for each row, the second for each column, and the weights for each filter.
Tensor integer_matmul(const Tensor& a, const Tensor& b, const std::optional<Tensor>& a_zero = {},
                      const std::optional<Tensor>& b_zero = {});
Tensor integer_conv(const Tensor& x, const Tensor& weights,
                    const std::optional<Tensor>& x_zero = {},
                    const std::optional<Tensor>& weights_zero = {}, const Window& window = {},
                    int64_t groups = 1);

/// The first of those times its scales, in their type.
Tensor scaled_integer_matmul(const Tensor& a, const Quantization& a_quantization, const Tensor& b,
                             const Quantization& b_quantization);

/// The same with scales, and quantised again to the type of `zero_point`. The bias is i32, at the
/// product of the two scales.
Tensor quantized_matmul(const Quantized& a, const Quantized& b, const Tensor& scale,
                        const Tensor& zero_point);
Tensor quantized_conv(const Quantized& x, const Quantized& weights,
                      const std::optional<Tensor>& bias, const Tensor& scale,
                      const Tensor& zero_point, const Window& window = {}, int64_t groups = 1);

}  // namespace tilewright::ops
