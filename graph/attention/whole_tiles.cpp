#include "graph/attention/whole_tiles.h"

#include <algorithm>
#include <cmath>

namespace tilewright {
namespace {

constexpr int64_t kFewestQueries = 8;
constexpr int64_t kQueryUnit = 16;
constexpr int64_t kDepthUnit = 16;
constexpr int64_t kFeatureUnit = 32;
/// The limits for a key and its value together, with blocks of 64 and of 32 keys.
constexpr int64_t kNarrowHeadBytes = 256;
constexpr int64_t kWidestHeadBytes = 1024;

Expr before_widening(const Expr& element) {
  const auto* source = element.operands_of(Op::Cast);
  return source != nullptr && is_half(source->front().type()) ? source->front() : element;
}

}  // namespace

std::optional<TiledAttention> in_whole_tiles(const AttentionForm& form, bool may_round_weights) {
  const Index& queries = form.query.extent();
  if (!form.depth.extent().is_constant() || !form.feature.extent().is_constant() ||
      form.depth.extent() == 0 || form.feature.extent() == 0 ||
      queries.bounds().high < kFewestQueries)
    return std::nullopt;

  AttentionForm tiled = form;
  // A scale moves to the scores, so that the queries are a plain copy.
  if (const auto* factors = form.query_element.operands_of(Op::Mul);
      factors != nullptr && is_positive(factors->back())) {
    tiled.query_element = factors->front();
    tiled.score = replace_loads(form.score, [&](const Load& read) {
      return read == *form.product.as<Load>() ? std::optional(form.product * factors->back())
                                              : std::nullopt;
    });
  }
  if (before_widening(tiled.query_element).type() == before_widening(form.key_element).type()) {
    tiled.query_element = before_widening(tiled.query_element);
    tiled.key_element = before_widening(form.key_element);
  }
  if (may_round_weights) tiled.value_element = before_widening(form.value_element);

  const auto padded = [](const Var& axis, int64_t unit) {
    return Var(axis.name(), ceil_div(axis.extent(), unit) * unit);
  };
  tiled.depth = padded(form.depth, kDepthUnit);
  tiled.feature = padded(form.feature, kFeatureUnit);
  const int64_t head_bytes =
      (tiled.depth.extent().value() * byte_size(tiled.key_element.type())) +
      (tiled.feature.extent().value() * byte_size(tiled.value_element.type()));
  if (head_bytes > kWidestHeadBytes) return std::nullopt;
  const int64_t length =
      head_bytes <= kNarrowHeadBytes && form.key.extent().bounds().high > 32 ? 64 : 32;
  tiled.key = padded(form.key, length);
  tiled.query =
      padded(form.query,
             queries.bounds().high < kMostQueriesInGpuTile ? kQueryUnit : kMostQueriesInGpuTile);

  const Substitution longer{{form.query, tiled.query},
                            {form.key, tiled.key},
                            {form.depth, tiled.depth},
                            {form.feature, tiled.feature}};
  const auto pad = [&](Expr& element, const Var& first, const Var& second, double filling) {
    const Expr is_inside = longer.at(first) < first.extent() && longer.at(second) < second.extent();
    element = select(is_inside, substitute(element, longer), constant(element.type(), filling));
  };
  pad(tiled.query_element, form.query, form.depth, 0);
  pad(tiled.key_element, form.key, form.depth, 0);
  pad(tiled.value_element, form.key, form.feature, 0);
  pad(tiled.score, form.query, form.key, -INFINITY);
  tiled.product = substitute(form.product, longer);
  return TiledAttention{std::move(tiled), length};
}

}  // namespace tilewright
