// Recognises attention, however it is spelt: a weighted sum whose weights are the softmax of scores
// that come from a product.
//
//   s[..., i, j] = score(sum[d](q[..., i, d] * k[..., j, d]))
//   y[..., i, e] = sum[j](softmax(s)[..., i, j] * v[..., j, e])
#pragma once

#include <optional>
#include <vector>

#include "graph/stage_editor.h"

namespace tilewright {

struct AttentionForm {
  /// What a row of the result is where the softmax has no answer.
  enum class Undefined : uint8_t { IsNan, IsZeroIfAllHidden, IsZero };

  /// The axes of the result. If it has no axis of queries, `query` is a new one of extent 1.
  std::vector<Var> outer;
  Var query;
  Var feature;
  /// The axes of the two sums.
  Var key;
  Var depth;

  /// The elements of the operands, read from as near their source as a view allows.
  Expr query_element;
  Expr key_element;
  Expr value_element;
  /// The score of a query and a key, and the read inside it that stands for their product.
  Expr score;
  Expr product;
  Undefined undefined = Undefined::IsNan;

  /// The stages before the weighted sum that nothing else needs.
  std::vector<Buffer> absorbed = {};
  /// Set if a later map divides by the sum of the weights: that map without the division.
  std::optional<Stage> reader = {};
};

/// Nothing unless `stage` is the weighted sum, in f32, and the weights serve nothing else.
std::optional<AttentionForm> find_attention(const StageEditor& editor, const Stage& stage);

}  // namespace tilewright
