// Attention, and the layers that carry a state from call to call.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/activation.h"
#include "te/ops/attention.h"
#include "te/ops/slice.h"
#include "te/ops/stateful.h"

namespace tilewright::onnx {
namespace {

/// An input as [batch, heads, length, features]. With rank 3, the attribute `count` has its heads.
Tensor with_heads(Call& call, size_t position, const std::string& count, std::string_view role) {
  Tensor x = call.input(position);
  if (x.rank() == 3) return ops::split_heads(x, call.integer(count), role);
  ops::expect_rank(x, 4, fmt::format("{}, unless of rank 3,", role));
  const int64_t heads = call.integer(count, 0);
  if (heads == 0) return x;
  Shape shape = x.shape();
  shape[1] = heads;
  return ops::conform(x, shape, fmt::format("{}, given {},", role, count));
}

Tensor shaped_like_first_input(Call& call, const Tensor& result) {
  return call.input(0).rank() == 3 ? ops::merge_heads(result) : result;
}

std::optional<int64_t> window_size(Call& call, const std::string& name) {
  const int64_t size = call.integer(name, -1);
  if (size < -1) refuse("the attribute '{}' is {}; give 0 or more, or -1 for no limit", name, size);
  return size >= 0 ? std::optional(size) : std::nullopt;
}

Results attention(Call& call) {
  const ops::AttentionOperands operands{with_heads(call, 0, "q_num_heads", "the queries"),
                                        with_heads(call, 1, "kv_num_heads", "the keys"),
                                        with_heads(call, 2, "kv_num_heads", "the values"),
                                        call.optional_input(3),
                                        call.optional_input(4),
                                        call.optional_input(5),
                                        call.optional_input(6)};
  ops::AttentionOptions options{.keys_before = window_size(call, "left_window_size"),
                                .keys_after = window_size(call, "right_window_size"),
                                .cap = call.real("softcap", 0),
                                .mask_may_be_short = call.opset() >= 24,
                                .softmax_type = element_type(call.integer("softmax_precision", 1))};
  if (call.flag("is_causal")) options.keys_after = 0;
  if (call.has_attribute("scale")) options.scale = call.real("scale");
  const ops::Attention parts = ops::attention(operands, options);
  const int64_t step = call.integer("qk_matmul_output_mode", 0);
  if (step < 0 || step >= std::ssize(parts.scores)) {
    refuse("the attribute 'qk_matmul_output_mode' is {}; use 0, 1, 2 or 3", step);
  }
  return std::vector{shaped_like_first_input(call, parts.result), parts.keys, parts.values,
                     parts.scores[step]};
}

Tensor rotary_embedding(Call& call) {
  const Tensor x = with_heads(call, 0, "num_heads", "the input");
  const std::optional<Tensor> positions = call.optional_input(3);
  if (positions) ops::expect_rank(*positions, 2, "the positions");
  const auto angles = [&](size_t position) {
    Tensor table = call.input(position);
    if (!positions) return table;
    ops::expect_rank(table, 2, "each cache, given positions,");
    return ops::take(table, *positions);
  };
  const int64_t rotated = call.integer("rotary_embedding_dim", 0);
  return shaped_like_first_input(
      call, ops::rotary_embedding(x, angles(1), angles(2), rotated == 0 ? x.shape()[3] : rotated,
                                  call.flag("interleaved")));
}

Results linear_attention(Call& call) {
  call.ignore("chunk_size");
  const std::string rule = call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const int64_t query_heads = call.integer("q_num_heads");
  const int64_t key_heads = call.integer("kv_num_heads");
  const int64_t value_heads = call.integer("v_num_heads", 0);
  if (value_heads != 0 && query_heads != key_heads) {
    refuse("with v_num_heads, q_num_heads must equal kv_num_heads, but they are {} and {}",
           query_heads, key_heads);
  }
  const int64_t groups = value_heads != 0 ? value_heads : key_heads;
  const auto split = [&](size_t position, int64_t heads, std::string_view role) {
    const Tensor x = ops::split_heads(call.input(position), heads, role);
    return value_heads != 0 ? ops::repeat_heads(x, value_heads) : x;
  };
  const auto gate = [&](size_t position, bool is_needed, std::string_view role) {
    std::optional<Tensor> given = call.optional_input(position);
    if (given.has_value() != is_needed) {
      refuse("the update rule {} {} {} as input {}; change one of the two", quote(rule),
             is_needed ? "needs" : "has no use for", role, position);
    }
    if (!given) return given;
    const bool is_shared = given->rank() == 3 && given->shape()[2] == 1;
    return std::optional(ops::split_heads(*given, is_shared ? 1 : groups, role));
  };
  const ops::LinearAttentionOperands operands{split(0, query_heads, "the queries"),
                                              split(1, key_heads, "the keys"),
                                              split(2, groups, "the values"),
                                              call.optional_input(3),
                                              gate(4, rule.starts_with("gated"), "the decay"),
                                              gate(5, rule.ends_with("delta"), "beta")};
  const double scale = call.real("scale", 0);
  const auto [result, state, states] =
      ops::linear_attention(operands, scale == 0 ? std::nullopt : std::optional(scale));
  return std::vector{ops::merge_heads(result), state, states};
}

Results causal_conv(Call& call) {
  const auto [result, state] =
      ops::causal_conv(call.input(0), call.input(1), call.optional_input(2), call.optional_input(3),
                       call.integer("dilation", 1));
  const bool is_linear = call.choice("activation", {"none", "silu", "swish"}) == "none";
  return std::vector{is_linear ? result : ops::swish(result), state};
}

}  // namespace

Converters attention_converters() {
  return {
      {"Attention", attention},
      {"CausalConvWithState", causal_conv},
      {"LinearAttention", linear_attention},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace tilewright::onnx
