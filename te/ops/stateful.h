// Layers that process a sequence piece by piece, and hand a state from each call to the next.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

struct Continued {
  Tensor result;
  Tensor state;
};

/// Depthwise convolution of `x` [n, channels, length] with `weights` [channels, 1, k]. The state is
/// the (k - 1) * dilation elements that came before, by default zeros.
Continued causal_conv(const Tensor& x, const Tensor& weights,
                      const std::optional<Tensor>& bias = {},
                      const std::optional<Tensor>& state = {}, int64_t dilation = 1);

/// The sizes are those of te/ops/attention.h.
struct LinearAttentionOperands {
  Tensor query;                      // [B, H, L, D]
  Tensor key;                        // [B, G, L, D]
  Tensor value;                      // [B, G, L, E]
  std::optional<Tensor> state = {};  // [B, G, D, E], by default zeros
  /// The logarithm of what the state is multiplied by before each step. Broadcasts to the keys.
  std::optional<Tensor> decay = {};
  /// The delta rule: only this share of what the state gets wrong about a value is added.
  /// Broadcasts to [B, G, L, 1].
  std::optional<Tensor> rate = {};
};

struct LinearAttention {
  Tensor result;  // [B, H, L, E]
  Tensor state;   // [B, G, D, E]
  Tensor states;  // [B, L, G, D, E]: the state after each step
};

/// Each step adds the outer product of key and value to the state, and multiplies the query by it.
/// The scale is 1 / sqrt(D) by default.
LinearAttention linear_attention(const LinearAttentionOperands& operands,
                                 std::optional<double> scale = {});

}  // namespace tilewright::ops
