// The operators that ONNX Runtime's optimiser makes of several standard ones. They are taken apart
// again, since fusion here decides for itself.
#include <algorithm>

#include "frontends/onnx/converters.h"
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

}  // namespace

Converters microsoft_fused_converters() {
  return {
      {"com.microsoft.BiasGelu",
       [](Call& call) { return ops::gelu(ops::add(call.input(0), call.input(1))); }},
      {"com.microsoft.FastGelu",
       [](Call& call) { return ops::gelu_tanh(with_bias(call.input(0), call.optional_input(1))); }},
      {"com.microsoft.FusedMatMul", fused_matmul},
      {"com.microsoft.Gelu", [](Call& call) { return ops::gelu(call.input(0)); }},
      {"com.microsoft.QuickGelu",
       [](Call& call) { return ops::swish(call.input(0), call.real("alpha", 1.702)); }},
      {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
  };
}

}  // namespace tilewright::onnx
