#include "te/ops/stateful.h"

#include "ir/error.h"
#include "te/ops/attention.h"
#include "te/ops/broadcast.h"
#include "te/ops/conv.h"
#include "te/ops/generate.h"
#include "te/ops/slice.h"

namespace tilewright::ops {
namespace {

Tensor state_or_zeros(const std::optional<Tensor>& state, const Shape& shape, DType type) {
  if (!state) return full(shape, Scalar::from_integer(type, 0));
  expect_float(*state, "the past state");
  return conform(*state, shape, "the past state");
}

}  // namespace

Continued causal_conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                      const std::optional<Tensor>& state, int64_t dilation) {
  if (dilation < 1) refuse("the dilation is {}; give 1 or more", dilation);
  expect_float(x, "the input");
  expect_rank(x, 3, "the input");
  expect_rank(weights, 3, "the weights");
  const Index& channels = weights.shape()[0];
  if (!channels.is_constant() || weights.shape()[1] != 1 || weights.shape()[2] == 0) {
    refuse("the weights {} must be [channels, 1, taps], with a constant number of channels",
           type_of(weights));
  }
  if (state) expect_type(*state, x.type(), "the past state, like the input,");
  const Shape kept = {x.shape()[0], x.shape()[1], (weights.shape()[2] - 1) * dilation};
  const Tensor history = concat({state_or_zeros(state, kept, x.type()), x}, 2);
  const bool is_empty = x.shape()[2] == 0;  // A convolution needs one whole window.
  return {is_empty ? x : conv(history, weights, bias, {.dilations = {dilation}}, channels.value()),
          compute("state", kept, [&](const Index& n, const Index& c, const Index& t) {
            return history(n, c, x.shape()[2] + t);
          })};
}

LinearAttention linear_attention(const LinearAttentionOperands& operands,
                                 std::optional<double> scale) {
  const Tensor& query = operands.query;
  expect_float(query, "the queries");
  for (const Tensor& operand : {query, operands.key, operands.value}) {
    expect_rank(operand, 4, "each of queries, keys and values");
    expect_type(operand, query.type(), "the keys and values, like the queries,");
  }
  const Shape& in = query.shape();
  const Index& groups = operands.key.shape()[1];
  const Index& width = operands.value.shape()[3];
  const Tensor key = conform(operands.key, {in[0], groups, in[2], in[3]}, "the keys");
  const Tensor value = conform(operands.value, {in[0], groups, in[2], width}, "the values");
  const Tensor past = state_or_zeros(operands.state, {in[0], groups, in[3], width}, query.type());
  const DType type = working_type(query.type());

  const Var t("t", in[2]);
  const Var b("b", in[0]);
  const Var g("g", groups);
  const Var d("d", in[3]);
  const Var e("e", width);
  const Var k("k", in[3]);
  const auto gate = [&](const Tensor& tensor, const Index& size, const Index& feature,
                        std::string_view role) {
    expect_type(tensor, query.type(), role);
    const Tensor fitted = conform_broadcast(tensor, {in[0], groups, in[2], size}, role);
    return widen(read_broadcast(fitted, {b, g, t, feature}));
  };
  const auto next = [&](const Tensor& previous) {
    const auto decayed = [&](const Index& feature) {
      const Expr held = previous(t, b, g, feature, e);
      return operands.decay ? held * exp(gate(*operands.decay, in[3], feature, "the decay")) : held;
    };
    Expr added = widen(value(b, g, t, e));
    if (operands.rate) {
      const Tensor recalled =
          compute("recalled", {t, b, g, e}, sum({k}, decayed(k) * widen(key(b, g, t, k))));
      added = gate(*operands.rate, 1, 0, "the rate") * (added - recalled(t, b, g, e));
    }
    return compute("next_state", {t, b, g, d, e}, decayed(d) + widen(key(b, g, t, d)) * added);
  };
  const Tensor states = scan("states", {t, b, g, d, e}, 0, cast(type, past(b, g, d, e)), next);

  const Var h("h", in[1]);
  const Index group = floor_div(h, heads_per_group(in[1], groups));
  const Expr factor = scale ? constant(type, *scale) : 1 / sqrt(cast(type, in[3]));
  const Expr answer = sum({k}, widen(query(b, h, t, k)) * states(t, b, group, k, e)) * factor;
  const Expr last = cast(past.type(), states(in[2] - 1, b, g, d, e));
  return {compute("attended", {b, h, t, e}, cast(query.type(), answer)),
          compute("state", {b, g, d, e}, select(in[2] >= 1, last, past(b, g, d, e))),
          compute("each_state", {b, t, g, d, e}, cast(past.type(), states(t, b, g, d, e)))};
}

}  // namespace tilewright::ops
