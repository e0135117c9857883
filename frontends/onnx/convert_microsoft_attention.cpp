// The forms of attention that ONNX Runtime's optimiser and model builder write.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/attention.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

/// Whether `mask` lets the query `i` of sequence `b` see the key `j`. A vector holds the ends of
/// the sequences, and may then hold their starts.
Expr lets_see(const Tensor& mask, const Index& batch, const Index& b, const Index& i,
              const Index& j) {
  if (mask.rank() == 2) return mask(b, j) > 0;
  if (mask.rank() == 3) return mask(b, i, j) > 0;
  if (mask.rank() != 1) refuse("the mask is {}; give one of rank 1, 2 or 3", ops::type_of(mask));
  const Index& count = mask.shape()[0];
  Expr is_in_front = Expr(j) < as_i64(mask(b));
  if (count == batch) return is_in_front;
  const Expr has_starts = equal(count, 2 * batch);
  return ops::guarded(has_starts || equal(count, batch),
                      is_in_front && select(has_starts, Expr(j) >= as_i64(mask(batch + b)), true),
                      "a mask of rank 1 must have one or two entries for each sequence");
}

/// What the mask and the bias add to the scores.
std::optional<Tensor> score_offsets(Call& call, const ops::AttentionOperands& operands,
                                    const std::optional<Tensor>& mask,
                                    const std::optional<Tensor>& bias) {
  const double filter = call.real("mask_filter_value", -10000);
  if (!mask) return bias;
  ops::expect_indices(*mask);
  const Shape& queries = operands.query.shape();
  if (operands.past_key) ops::expect_rank(*operands.past_key, 4, "the past keys");
  const Index keys =
      operands.key.shape()[2] + (operands.past_key ? operands.past_key->shape()[2] : 0);
  const Index rows = mask->rank() == 3 ? queries[2] : 1;
  const Shape wanted = mask->rank() == 3 ? Shape{queries[0], rows, keys} : Shape{queries[0], keys};
  const Tensor fitted =
      mask->rank() == 2 || mask->rank() == 3 ? ops::conform(*mask, wanted, "the mask") : *mask;
  const DType type = operands.query.type();
  const Tensor offsets = compute("offsets", {queries[0], 1, rows, keys}, [&](const ops::Point& at) {
    return choose(lets_see(fitted, queries[0], at[0], at[2], at[3]), constant(type, 0), filter);
  });
  return bias ? ops::add(offsets, *bias) : offsets;
}

ops::Attention attend(Call& call, ops::AttentionOperands operands,
                      const std::optional<Tensor>& mask, const std::optional<Tensor>& bias) {
  ops::expect_rank(operands.key, 4, "the keys");
  operands.mask = score_offsets(call, operands, mask, bias);
  ops::AttentionOptions options;
  if (const double scale = call.real("scale", 0); scale != 0) options.scale = scale;
  if (call.flag("unidirectional")) options.keys_after = 0;
  return ops::attention(operands, options);
}

/// `projected` holds the queries, keys and values side by side. The past holds keys and values.
Results attend_to_self(Call& call, const Tensor& projected, const std::optional<Tensor>& mask,
                       const std::optional<Tensor>& past, const std::optional<Tensor>& bias) {
  call.ignore("rotary_embedding_dim");
  if (call.flag("do_rotary") || call.flag("past_present_share_buffer")) {
    refuse(
        "'do_rotary' and 'past_present_share_buffer' are for ONNX Runtime's GPU kernels; optimise "
        "the model for the CPU, or use it as it was exported");
  }
  ops::expect_rank(projected, 3, "the input");
  const std::vector<int64_t> widths = call.integers("qkv_hidden_sizes", std::vector<int64_t>());
  if (!widths.empty() && widths.size() != 3) refuse("'qkv_hidden_sizes' must have three numbers");
  const int64_t heads = call.integer("num_heads");
  const auto parts = map_each(
      widths.empty() ? ops::split_evenly(projected, 3, 2)
                     : ops::split(projected, {widths.begin(), widths.end()}, 2),
      [&](const Tensor& part) { return ops::split_heads(part, heads, "the projections"); });
  ops::AttentionOperands operands{parts[0], parts[1], parts[2]};
  if (past) {
    operands.past_key = ops::take(*past, Index(0));
    operands.past_value = ops::take(*past, Index(1));
  }
  const ops::Attention attention = attend(call, operands, mask, bias);
  std::vector results{ops::merge_heads(attention.result)};
  if (call.output_count() > 1) {
    results.push_back(ops::concat(
        {ops::unsqueeze(attention.keys, {0}), ops::unsqueeze(attention.values, {0})}, 0));
  }
  return results;
}

Results attention(Call& call) {
  const Tensor product = ops::matmul(call.input(0), call.input(1));
  const Tensor projected = call.has_input(2) ? ops::add(product, call.input(2)) : product;
  return attend_to_self(call, projected, call.optional_input(3), call.optional_input(4),
                        call.optional_input(5));
}

Results quantized_attention(Call& call) {
  const Tensor input =
      ops::dequantize(call.input(0), {call.input(3), call.optional_input(6)}, DType::F32);
  const Tensor weights =
      ops::dequantize(call.input(1), {call.input(4), call.optional_input(7), 1}, DType::F32);
  return attend_to_self(call, ops::add(ops::matmul(input, weights), call.input(2)),
                        call.optional_input(5), call.optional_input(8), std::nullopt);
}

/// The queries, keys and values of MultiHeadAttention as [batch, heads, length, features].
std::vector<Tensor> multi_head_operands(Call& call) {
  const int64_t heads = call.integer("num_heads");
  const auto unpacked = [](const Tensor& packed, int64_t part) {
    return ops::transpose(ops::take(packed, Index(part), 3), {0, 2, 1, 3});
  };
  const Tensor query = call.input(0);
  if (query.rank() == 5) return {unpacked(query, 0), unpacked(query, 1), unpacked(query, 2)};
  const Tensor queries = ops::split_heads(query, heads, "the queries");
  const Tensor key = call.input(1);
  if (key.rank() == 5) return {queries, unpacked(key, 0), unpacked(key, 1)};
  if (key.rank() == 4) return {queries, key, call.input(2)};
  return {queries, ops::split_heads(key, heads, "the keys"),
          ops::split_heads(call.input(2), heads, "the values")};
}

Results multi_head_attention(Call& call) {
  std::vector<Tensor> parts = multi_head_operands(call);
  if (const std::optional<Tensor> bias = call.optional_input(3)) {
    ops::expect_rank(parts[2], 4, "the values");
    const auto width = [](const Tensor& part) { return part.shape()[1] * part.shape()[3]; };
    const std::vector<Tensor> biases = ops::split(*bias, map_each(parts, width));
    // Keys and values that come with their heads split have been through an earlier call.
    const bool are_projected = call.has_input(1) && call.input(1).rank() == 4;
    for (size_t i = 0; i < (are_projected ? 1 : parts.size()); ++i)
      parts[i] = ops::add(parts[i],
                          ops::reshape(biases[i], {parts[i].shape()[1], 1, parts[i].shape()[3]}));
  }
  const ops::AttentionOperands operands{
      parts[0], parts[1], parts[2], {}, call.optional_input(6), call.optional_input(7)};
  const ops::Attention attention =
      attend(call, operands, call.optional_input(4), call.optional_input(5));
  return std::vector{ops::merge_heads(attention.result), attention.keys, attention.values,
                     attention.scores[2]};
}

/// A single position is that of each sequence's first token.
Tensor rotary_embedding(Call& call) {
  if (call.real("scale", 1) != 1 || call.flag("is_packed_batching"))
    refuse("'scale' and 'is_packed_batching' are not supported; leave them at 1 and 0");
  const Tensor input = call.input(0);
  const Tensor cosines = call.input(2);
  ops::expect_rank(cosines, 2, "the cosines");
  ops::expect_least_rank(input, 3, "the input");
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const Index rotated = given > 0 ? Index(given) : 2 * cosines.shape()[1];
  const int64_t count = call.integer("num_heads", 0);
  const Index heads = count > 0 ? Index(count) : floor_div(input.shape()[2], rotated);
  if (input.rank() == 3 && !heads.is_constant()) refuse("'num_heads' is missing; give it");
  const Tensor x = input.rank() == 3 ? ops::split_heads(input, heads.value(), "the input") : input;
  const Tensor places = call.input(1);
  ops::expect_indices(places);
  const Tensor positions =
      places.rank() == 2
          ? places
          : compute("positions", {1, x.shape()[2]}, [&](const Index&, const Index& i) {
              return as_i64(ops::reshape(places, {})()) + Expr(i);
            });
  const Tensor result =
      ops::rotary_embedding(x, ops::take(cosines, positions), ops::take(call.input(3), positions),
                            rotated, call.flag("interleaved"));
  return input.rank() == 3 ? ops::merge_heads(result) : result;
}

}  // namespace

Converters microsoft_attention_converters() {
  return {
      {"com.microsoft.Attention", attention},
      {"com.microsoft.GroupQueryAttention", grouped_query_attention},
      {"com.microsoft.MultiHeadAttention", multi_head_attention},
      {"com.microsoft.QAttention", quantized_attention},
      {"com.microsoft.RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace tilewright::onnx
