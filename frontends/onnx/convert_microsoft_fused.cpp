// The operators that ONNX Runtime's optimiser makes of several standard ones. They are taken apart
// again, since fusion here decides for itself.
#include <algorithm>

#include <limits>
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

Tensor with_bias(const Tensor& x, const std::optional<Tensor>& bias) {
  return bias ? ops::add(x, *bias) : x;
}

/// Input 0 or 1 of FusedMatMul. With `transBatch`, its rows come before its batch axes.
Tensor factor(Call& call, size_t position) {
  const std::string letter = position == 0 ? "A" : "B";
  const bool has_rows_first = call.flag("transBatch" + letter);
  const bool is_transposed = call.flag("trans" + letter);
  Tensor x = call.input(position);
  if (x.rank() < 2 || (!has_rows_first && !is_transposed)) return x;
  ops::Axes order = ops::axis_range(0, x.rank());
  if (has_rows_first) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (is_transposed) std::swap(order.end()[-2], order.back());
  return ops::transpose(x, order);
}

Tensor fused_matmul(Call& call) {
  const Tensor first = factor(call, 0);
  Tensor product = ops::matmul(first, factor(call, 1));
  const double alpha = call.real("alpha", 1);
  if (alpha == 1) return product;
  return ops::mul(product, constant_tensor("alpha", Array::of_reals(product.type(), {}, {alpha})));
}

Results skip_layer_norm(Call& call) {
  const Tensor input = call.input(0);
  const Tensor sum = with_bias(ops::add(input, call.input(1)), call.optional_input(4));
  const ops::LayerNorm norm =
      ops::layer_norm(sum, call.input(2), call.optional_input(3), -1, call.real("epsilon", 1e-12));
  return std::vector{norm.result, ops::cast(norm.mean, DType::F32),
                     ops::cast(norm.inverse_deviation, DType::F32), sum};
}

Tensor inverse_rms(const Tensor& x, int64_t axis, double epsilon) {
  const ops::Axes axes = ops::axis_range(ops::resolve_axis(axis, x.rank()), x.rank());
  const Tensor wide = ops::cast(x, DType::F32);
  return ops::map_elements("inverse", ops::reduce_mean(ops::mul(wide, wide), axes, true),
                           [&](const Expr& square) { return 1 / sqrt(square + epsilon); });
}

Results simplified_layer_norm(Call& call) {
  call.ignore("stash_type");
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", -1);
  const double epsilon = call.real("epsilon", ops::kDefaultEpsilon);
  return std::vector{ops::rms_norm(x, call.input(1), axis, epsilon), inverse_rms(x, axis, epsilon)};
}

Results skip_simplified_layer_norm(Call& call) {
  const Tensor input = call.input(0);
  const Tensor sum = with_bias(ops::add(input, call.input(1)), call.optional_input(3));
  const double epsilon = call.real("epsilon", 1e-12);
  const Tensor inverse = inverse_rms(sum, -1, epsilon);
  return std::vector{ops::rms_norm(sum, call.input(2), -1, epsilon),
                     ops::full(inverse.shape(), Scalar::from_integer(DType::F32, 0)), inverse, sum};
}

/// The second result counts the tokens that the mask keeps.
Results embed_layer_norm(Call& call) {
  call.ignore("mask_index_type");
  const Tensor words = call.input(0);
  ops::expect_rank(words, 2, "the tokens");
  const Tensor positions =
      call.optional_input(8).value_or(ops::integer_range(DType::I64, 0, words.shape()[1]));
  const auto look_up = [&](size_t table, const Tensor& indices) {
    return ops::take(call.input(table), ops::without_negatives(indices));
  };
  Tensor sum = look_up(2, words);
  sum = ops::add(sum, look_up(3, positions));
  if (call.has_input(1)) sum = ops::add(sum, look_up(4, call.input(1)));
  const ops::LayerNorm norm =
      ops::layer_norm(sum, call.input(5), call.input(6), -1, call.real("epsilon", 1e-12));
  const Tensor mask = call.optional_input(7).value_or(
      ops::full(words.shape(), Scalar::from_integer(DType::I32, 0)));
  const Tensor kept = ops::map_elements(
      "kept", mask, [](const Expr& entry) { return cast(DType::I32, equal(entry, 1)); });
  return std::vector{norm.result, ops::reduce_sum(kept, {1}, false), sum};
}

/// `parameter` gives the first or the second of the activation's numbers.
Tensor activated(Call& call, const Tensor& x,
                 const std::function<double(size_t, double)>& parameter) {
  const std::string name = call.choice(
      "activation", {"", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu",
                     "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (name == "Clip") return ops::clip(x, parameter(0, -kInfinity), parameter(1, kInfinity));
  if (name == "Elu") return ops::elu(x, parameter(0, 1));
  if (name == "HardSigmoid") return ops::hard_sigmoid(x, parameter(0, 0.2), parameter(1, 0.5));
  if (name == "HardSwish") return ops::hard_swish(x);
  if (name == "LeakyRelu") return ops::leaky_relu(x, parameter(0, 0.01));
  if (name == "Relu") return ops::relu(x);
  if (name == "Selu")
    return ops::selu(x, parameter(0, ops::kSeluAlpha), parameter(1, ops::kSeluGamma));
  if (name == "Sigmoid") return ops::sigmoid(x);
  if (name == "Softplus") return ops::softplus(x);
  if (name == "Softsign") return ops::softsign(x);
  if (name == "Tanh") return ops::tanh(x);
  return name == "ThresholdedRelu" ? ops::thresholded_relu(x, parameter(0, 1)) : x;
}

Tensor fused_conv(Call& call) {
  const std::vector<double> numbers = call.has_attribute("activation_params")
                                          ? call.reals("activation_params")
                                          : std::vector<double>();
  const Tensor product = convert_conv(call);
  return activated(
      call, with_bias(product, call.optional_input(3)),
      [&](size_t i, double fallback) { return i < numbers.size() ? numbers[i] : fallback; });
}

Tensor fused_gemm(Call& call) {
  const std::string second =
      call.has_attribute("activation_gamma") ? "activation_gamma" : "activation_beta";
  return activated(call, convert_gemm(call), [&](size_t i, double fallback) {
    return call.real(i == 0 ? "activation_alpha" : second, fallback);
  });
}

/// The channels lie last unless the node says otherwise.
Tensor normalize_groups(Call& call, const Tensor& x) {
  ops::expect_rank(x, 4, "the input");
  const bool is_last = call.flag("channels_last", true);
  Tensor result =
      ops::group_norm(is_last ? ops::transpose(x, {0, 3, 1, 2}) : x,
                      ops::cast(call.input(1), x.type()), ops::cast(call.input(2), x.type()),
                      call.integer("groups"), call.real("epsilon", ops::kDefaultEpsilon));
  if (call.integer("activation") != 0) result = ops::swish(result);
  return is_last ? ops::transpose(result, {0, 2, 3, 1}) : result;
}

Results skip_group_norm(Call& call) {
  const auto spread = [&](const Tensor& term) {
    if (term.rank() == 4) return term;
    const bool is_last = call.flag("channels_last", true);
    return ops::unsqueeze(term, is_last ? ops::Axes{-3, -2} : ops::Axes{-2, -1});
  };
  const Tensor x = call.input(0);
  Tensor sum = ops::add(x, spread(call.input(3)));
  if (call.has_input(4)) sum = ops::add(sum, spread(call.input(4)));
  return std::vector{normalize_groups(call, sum), sum};
}

Tensor bias_add(Call& call) {
  const Tensor x = call.input(0);
  const Tensor biased = ops::add(x, call.input(1));
  return ops::add(biased, call.input(2));
}

Tensor bias_split_gelu(Call& call) {
  const std::vector<Tensor> halves =
      ops::split_evenly(ops::add(call.input(0), call.input(1)), 2, -1);
  return ops::mul(halves[0], ops::gelu(halves[1]));
}

}  // namespace

Converters microsoft_fused_converters() {
  return {
      {"SimplifiedLayerNormalization", simplified_layer_norm},
      {"com.microsoft.BiasAdd", bias_add},
      {"com.microsoft.BiasGelu",
       [](Call& call) { return ops::gelu(ops::add(call.input(0), call.input(1))); }},
      {"com.microsoft.BiasSplitGelu", bias_split_gelu},
      {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
      {"com.microsoft.FastGelu",
       [](Call& call) { return ops::gelu_tanh(with_bias(call.input(0), call.optional_input(1))); }},
      {"com.microsoft.FusedConv", fused_conv},
      {"com.microsoft.FusedGemm", fused_gemm},
      {"com.microsoft.FusedMatMul", fused_matmul},
      {"com.microsoft.Gelu", [](Call& call) { return ops::gelu(call.input(0)); }},
      {"com.microsoft.GroupNorm", [](Call& call) { return normalize_groups(call, call.input(0)); }},
      {"com.microsoft.QuickGelu",
       [](Call& call) { return ops::swish(call.input(0), call.real("alpha", 1.702)); }},
      {"com.microsoft.SkipGroupNorm", skip_group_norm},
      {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_simplified_layer_norm},
  };
}

}  // namespace tilewright::onnx
