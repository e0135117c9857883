// Attention as a GPU wants it: with zeros up to whole tiles along every axis, and with operands of
// 16 bits left narrow, so that both of its products can run on tensor cores.
#pragma once

#include <optional>

#include "graph/attention/find_attention.h"

namespace tilewright {

struct TiledAttention {
  /// Its axes, other than the outer ones, are new.
  AttentionForm form;
  int64_t keys_per_block;
};

/// So many queries share the blocks of keys that they skip. Every tile of queries divides it.
constexpr int64_t kMostQueriesInGpuTile = 64;

/// Nothing if a head is too wide for shared memory, or if the queries are so few that they cannot
/// keep a GPU busy, and their scores are small. The weights get the type of the values, which is
/// narrow only if it `may_round_weights`.
std::optional<TiledAttention> in_whole_tiles(const AttentionForm& form, bool may_round_weights);

}  // namespace tilewright
