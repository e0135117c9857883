// Attention, and what goes with it.
//
// With B sequences, H query heads, G key heads, L queries, S keys, P cached keys, D features per
// key and E per value. Each key head serves H / G successive query heads.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// From [B, L, heads * D] to [B, heads, L, D], and back.
Tensor split_heads(const Tensor& x, int64_t heads, std::string_view role);
Tensor merge_heads(const Tensor& x);
/// H / G. Refuses counts that leave a remainder.
Index heads_per_group(const Index& query_heads, const Index& key_heads);

/// [B, G, L, D] as [B, heads, L, D], with each head repeated in place.
Tensor repeat_heads(const Tensor& x, int64_t heads);

struct AttentionOperands {
  Tensor query;  // [B, H, L, D]
  Tensor key;    // [B, G, S, D]
  Tensor value;  // [B, G, S, E]
  /// Broadcasts to [B, H, L, P + S]. Booleans tell which keys take part; numbers add to the scores.
  std::optional<Tensor> mask = {};
  std::optional<Tensor> past_key = {};    // [B, G, P, D]
  std::optional<Tensor> past_value = {};  // [B, G, P, E]
  std::optional<Tensor> key_counts = {};  // [B]: the keys after these are padding.
};

struct AttentionOptions {
  /// By default 1 / sqrt(D).
  std::optional<double> scale = {};
  /// How many keys before and after its own place a query sees; a causal one sees 0 after. Query i
  /// stands at P + i. With key counts and no past, the last query stands at the last key that
  /// counts.
  std::optional<int64_t> keys_before = {};
  std::optional<int64_t> keys_after = {};
  /// If positive, a score s becomes cap * tanh(s / cap).
  double cap = 0;
  /// The last axis of the mask does not broadcast, and the keys beyond it are hidden.
  bool mask_may_be_short = false;
  /// The softmax runs in this type if it is wider than the working type.
  DType softmax_type = DType::F32;
};

struct Attention {
  Tensor result;  // [B, H, L, E]
  /// The keys and values have the cached ones in front.
  Tensor keys;
  Tensor values;
  /// [B, H, L, P + S] after each step: scaled, capped, masked, and as probabilities.
  std::vector<Tensor> scores;
};

/// A query that sees no key gives zeros.
Attention attention(const AttentionOperands& operands, const AttentionOptions& options = {});

/// Rotates pairs among the first `rotated` features of `x` [B, H, L, D]: neighbours if
/// `is_interleaved`, else those half of that apart. `cosines` and `sines` are [B, L, rotated / 2].
Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const Index& rotated, bool is_interleaved = false);

}  // namespace tilewright::ops
