#include "te/ops/attention.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"
#include "te/ops/indices.h"
#include "te/ops/reshape.h"
#include "te/ops/slice.h"
#include "te/ops/softmax.h"

namespace tilewright::ops {
namespace {

void check_operands(const AttentionOperands& operands) {
  expect_float(operands.query, "the queries");
  expect_type(operands.key, operands.query.type(), "the keys, like the queries,");
  expect_float(operands.value, "the values");
  expect_rank(operands.query, 4, "the queries");
  expect_rank(operands.key, 4, "the keys, like the queries,");
  expect_rank(operands.value, 4, "the values, like the queries,");
  if (operands.past_key.has_value() != operands.past_value.has_value()) {
    refuse("only one of the past keys and the past values is given; give both, or neither");
  }
  if (operands.key_counts) expect_indices(*operands.key_counts);
}

Tensor after_past(const std::optional<Tensor>& past, const Tensor& fresh, std::string_view role) {
  if (!past) return fresh;
  expect_type(*past, fresh.type(), role);
  expect_rank(*past, 4, role);
  Shape shape = fresh.shape();
  shape[2] = past->shape()[2];
  return concat({conform(*past, shape, role), fresh}, 2);
}

/// `score`, with the element of `mask` for its position `at` among scores of `shape`.
Expr with_mask(const Expr& score, const Tensor& mask, Shape shape, const Point& at,
               bool may_be_short) {
  const Expr hidden = Scalar::lowest(score.type());
  const Index keys = shape.back();
  if (may_be_short && mask.rank() > 0) shape.back() = mask.shape().back();
  const Expr fits = shape.back() <= keys;
  const std::string too_long =
      fmt::format("the mask {} is longer than the {} keys", type_of(mask), to_string(keys));
  if (fits.is(0)) refuse("{}; shorten its last axis", too_long);
  const Expr entry = read_broadcast(conform_broadcast(mask, shape, "the mask"), at);
  const Expr bias = cast(score.type(), entry);
  const Expr masked = entry.type() == DType::Bool
                          ? choose(entry, score, hidden)
                          : choose(equal(bias, hidden), hidden, score + bias);
  return require(fits, select(at.back() < shape.back(), masked, hidden), too_long);
}

/// Whether the query and the key of the score `at` lie near enough, and the key is no padding.
Expr is_in_sight(const Point& at, const Shape& shape, const AttentionOperands& operands,
                 const AttentionOptions& options) {
  const Expr key = at[3];
  Expr place = at[2] + (operands.past_key ? operands.past_key->shape()[2] : 0);
  Expr is_seen = true;
  if (operands.key_counts) {
    const Expr count =
        within_reach(conform(*operands.key_counts, {shape[0]}, "the key counts")(at[0]));
    is_seen = key < count;
    if (!operands.past_key) place = place + count - Expr(shape[2]);
  }
  const auto reach = [](int64_t keys) { return Expr(Index(std::min(keys, kBeyondAnyAxis))); };
  if (options.keys_before) is_seen = is_seen && place - reach(*options.keys_before) <= key;
  if (options.keys_after) is_seen = is_seen && key <= place + reach(*options.keys_after);
  return is_seen;
}

/// Only a limit on the keys after a query always leaves it one.
bool may_hide_all(const AttentionOperands& operands, const AttentionOptions& options) {
  return operands.mask || operands.key_counts || options.keys_before;
}

Tensor hide_keys(const Tensor& scores, const AttentionOperands& operands,
                 const AttentionOptions& options) {
  if (!may_hide_all(operands, options) && !options.keys_after) return scores;
  return compute("masked", scores.shape(), [&](const Point& at) {
    Expr score = scores(at);
    if (operands.mask) {
      score = with_mask(score, *operands.mask, scores.shape(), at, options.mask_may_be_short);
    }
    return choose(is_in_sight(at, scores.shape(), operands, options), score,
                  Scalar::lowest(score.type()));
  });
}

}  // namespace

Tensor split_heads(const Tensor& x, int64_t heads, std::string_view role) {
  expect_rank(x, 3, role);
  const Shape& shape = x.shape();
  if (heads < 1 || certainly_differ(floor_mod(shape[2], heads), 0)) {
    refuse("{} {} cannot form {} heads; the count must be positive and divide the last axis", role,
           type_of(x), heads);
  }
  return transpose(reshape(x, {shape[0], shape[1], heads, floor_div(shape[2], heads)}),
                   {0, 2, 1, 3});
}

Tensor merge_heads(const Tensor& x) {
  expect_rank(x, 4, "the input");
  const Shape& shape = x.shape();
  return reshape(transpose(x, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

Index heads_per_group(const Index& query_heads, const Index& key_heads) {
  if (query_heads == key_heads) return 1;
  Index count = floor_div(query_heads, key_heads);
  if (count * key_heads == query_heads) return count;
  refuse(
      "{} query heads cannot share {} key heads; the first count must be a multiple of the second, "
      "so fix symbolic ones with --dim",
      to_string(query_heads), to_string(key_heads));
}

Tensor repeat_heads(const Tensor& x, int64_t heads) {
  expect_rank(x, 4, "the input");
  Shape shape = x.shape();
  if (shape[1] == heads) return x;
  if (heads < 1 || floor_mod(heads, shape[1]) != 0) {
    refuse("{} heads cannot be repeated to make {}; give a multiple", to_string(shape[1]), heads);
  }
  const Index copies = floor_div(heads, std::exchange(shape[1], heads));
  return compute("repeated", shape, [&](Point at) {
    at[1] = floor_div(at[1], copies);
    return x(at);
  });
}

Attention attention(const AttentionOperands& operands, const AttentionOptions& options) {
  check_operands(operands);
  const Tensor& query = operands.query;
  const Shape& in = query.shape();
  const Index& groups = operands.key.shape()[1];
  const Index& fresh = operands.key.shape()[2];
  const Tensor keys =
      after_past(operands.past_key,
                 conform(operands.key, {in[0], groups, fresh, in[3]}, "the keys"), "the past keys");
  const Shape value_shape = {in[0], groups, fresh, operands.value.shape()[3]};
  const Tensor values = after_past(
      operands.past_value, conform(operands.value, value_shape, "the values"), "the past values");
  const Tensor seen_values =
      conform(values, {in[0], groups, keys.shape()[2], value_shape[3]}, "all values");

  const Var b("b", in[0]);
  const Var h("h", in[1]);
  const Var i("i", in[2]);
  const Var j("j", keys.shape()[2]);
  const Var d("d", in[3]);
  const Index group = floor_div(h, heads_per_group(in[1], groups));
  const Tensor products = compute("products", {b, h, i, j},
                                  sum({d}, widen(query(b, h, i, d)) * widen(keys(b, group, j, d))));
  const DType type = products.type();
  const Expr scale = options.scale ? constant(type, *options.scale) : 1 / sqrt(cast(type, in[3]));
  const Tensor scaled = map_elements("scaled", products, [&](const Expr& v) { return v * scale; });
  const auto cap = [&](const Expr& v) { return options.cap * tanh(v / options.cap); };
  const Tensor capped = options.cap > 0 ? map_elements("capped", scaled, cap) : scaled;
  const Tensor masked = hide_keys(capped, operands, options);
  const DType precise = options.softmax_type == DType::F64 ? DType::F64 : type;
  const auto normalize = may_hide_all(operands, options) ? softmax_or_zeros : softmax;
  const Tensor weights = ops::cast(normalize(ops::cast(masked, precise), {-1}), type);

  const Var e("e", value_shape[3]);
  const Var k("k", j.extent());
  const Tensor mixed =
      compute("attended", {b, h, i, e},
              sum({k}, weights(b, h, i, k) * cast(type, seen_values(b, group, k, e))));
  const auto narrowed = [&](const Tensor& x) { return ops::cast(x, query.type()); };
  return {narrowed(mixed), keys, values,
          map_each(std::vector{scaled, capped, masked, weights}, narrowed)};
}

Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const Index& rotated, bool is_interleaved) {
  expect_float(x, "the input");
  expect_rank(x, 4, "the input");
  const Index half = floor_div(rotated, 2);
  const Expr fits = rotated >= 0 && rotated <= x.shape()[3] && equal(2 * half, rotated);
  const std::string rule =
      fmt::format("{} of a head's {} features cannot rotate; give an even number that is no larger",
                  to_string(rotated), to_string(x.shape()[3]));
  if (fits.is(0)) throw UserError(rule);
  const auto angles = [&](const Tensor& table, std::string_view role) {
    expect_type(table, x.type(), role);
    expect_rank(table, 3, role);
    const Index batch = table.shape()[0] == 1 ? 1 : x.shape()[0];
    return conform(table, {batch, x.shape()[2], half}, role);
  };
  const Tensor cosine = angles(cosines, "the cosines");
  const Tensor sine = angles(sines, "the sines");

  return compute("rotated", x.shape(), [&](const Point& at) {
    const Index& feature = at[3];
    const auto turned = [&](const Index& pair, const Index& partner, int sign) {
      const Point angle = {at[0], at[2], pair};
      return widen(x(at)) * widen(read_broadcast(cosine, angle)) +
             widen(x(at[0], at[1], at[2], partner)) * (widen(read_broadcast(sine, angle)) * sign);
    };
    const Index pair = floor_div(feature, 2);
    const Expr value = is_interleaved
                           ? select(floor_mod(feature, 2) <= 0, turned(pair, 2 * pair + 1, -1),
                                    turned(pair, 2 * pair, 1))
                           : select(feature < half, turned(feature, feature + half, -1),
                                    turned(feature - half, feature - half, 1));
    return guarded(fits, select(feature < 2 * half, cast(x.type(), value), x(at)), rule);
  });
}

}  // namespace tilewright::ops
