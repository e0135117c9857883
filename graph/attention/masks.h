// Which keys the mask of an attention hides, as far as that lets whole blocks of them be skipped.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/attention/find_attention.h"

namespace tilewright {

/// `form.score` with the maps inlined that are cheap, and that would otherwise be stored for every
/// pair of a query and a key.
Expr with_mask_inlined(const StageEditor& editor, const AttentionForm& form);

/// Indices that are >= 0 wherever any query of a `group` may see the key, so that a tile of queries
/// shares its loop bounds. They come from comparisons of positions that set the score to minus
/// infinity.
std::vector<Index> visible_range(const AttentionForm& form, int64_t group);

/// Makes the stages that say which blocks a mask hides, where data decides that. Layers that share
/// a mask share these.
class BlockFlags {
 public:
  explicit BlockFlags(StageEditor& editor) : editor_(editor) {}

  /// An index that is >= 0 unless a group of queries can skip the `block`, which has `length` keys.
  Index needs_block(const AttentionForm& form, const Var& block, int64_t length);

 private:
  /// The flags' axes are the outer ones that `is_hidden` uses, the group if it uses the query, and
  /// the block.
  Buffer add_stages(const Expr& is_hidden, const AttentionForm& form, const Var& block,
                    int64_t length);

  StageEditor& editor_;
  /// Stand-ins for axes, by position and extent, so that equal masks are equal expressions.
  std::vector<std::unordered_map<Index, Var>> stand_ins_;
  std::unordered_map<Expr, Buffer> known_;
};

}  // namespace tilewright
