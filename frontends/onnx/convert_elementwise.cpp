// Arithmetic, logic, math functions and activations.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Tensor&, const Tensor&);

Converter unary(Unary op) {
  return [op](Call& call) { return op(call.input(0)); };
}

Converter binary(Binary op) {
  return [op](Call& call) { return op(call.input(0), call.input(1)); };
}

Converter variadic(Binary op) {
  return [op](Call& call) {
    const std::vector<Tensor> operands = call.all_inputs();
    Tensor result = operands.front();
    for (size_t i = 1; i < operands.size(); ++i) result = op(result, operands[i]);
    return result;
  };
}

Converter with_alpha(Tensor (*op)(const Tensor&, double), double fallback) {
  return [=](Call& call) { return op(call.input(0), call.real("alpha", fallback)); };
}

Tensor cast_to(Call& call, DType type) {
  call.ignore("saturate");  // These two concern only 8-bit floats.
  call.ignore("round_mode");
  return (call.is_in_kernel_file() ? ops::cast : ops::wrapping_cast)(call.input(0), type);
}

Tensor clip(Call& call) {
  const auto bound = [&](const std::string& name, size_t position) -> std::optional<Expr> {
    if (call.opset() >= 11) return call.scalar(position);
    return call.has_attribute(name) ? std::optional<Expr>(call.real(name)) : std::nullopt;
  };
  return ops::clip(call.input(0), bound("min", 1), bound("max", 2));
}

Tensor bit_shift(Call& call) {
  if (!call.has_attribute("direction")) refuse("'direction' is missing; give LEFT or RIGHT");
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return (is_left ? ops::shift_left : ops::shift_right)(call.input(0), call.input(1));
}

Unary gelu_of(Call& call) {
  return call.choice("approximate", {"none", "tanh"}) == "none" ? ops::gelu : ops::gelu_tanh;
}

Tensor geglu(Call& call) { return ops::gated(call.input(0), call.input(1), gelu_of(call)); }

Tensor swiglu(Call& call) {
  const double alpha = call.real("alpha", 1);
  return ops::gated(call.input(0), call.input(1),
                    [=](const Tensor& gate) { return ops::swish(gate, alpha); });
}

Tensor hard_sigmoid(Call& call) {
  return ops::hard_sigmoid(call.input(0), call.real("alpha", 0.2), call.real("beta", 0.5));
}

Tensor is_inf(Call& call) {
  return ops::is_inf(call.input(0), call.flag("detect_negative", true),
                     call.flag("detect_positive", true));
}

Tensor mod(Call& call) {
  return (call.flag("fmod") ? ops::fmod : ops::mod)(call.input(0), call.input(1));
}

Tensor selu(Call& call) {
  return ops::selu(call.input(0), call.real("alpha", ops::kSeluAlpha),
                   call.real("gamma", ops::kSeluGamma));
}

Tensor shrink(Call& call) {
  return ops::shrink(call.input(0), call.real("bias", 0), call.real("lambd", 0.5));
}

Tensor where(Call& call) { return ops::where(call.input(0), call.input(1), call.input(2)); }

}  // namespace

Converters elementwise_converters() {
  return {
      {"Abs", unary(ops::abs)},
      {"Acos", unary(ops::acos)},
      {"Acosh", unary(ops::acosh)},
      {"Add", binary(ops::add)},
      {"And", binary(ops::bit_and)},
      {"Asin", unary(ops::asin)},
      {"Asinh", unary(ops::asinh)},
      {"Atan", unary(ops::atan)},
      {"Atanh", unary(ops::atanh)},
      {"BitCast",
       [](Call& call) { return ops::bit_cast(call.input(0), element_type(call.integer("to"))); }},
      {"BitShift", bit_shift},
      {"BitwiseAnd", binary(ops::bit_and)},
      {"BitwiseNot", unary(ops::bit_not)},
      {"BitwiseOr", binary(ops::bit_or)},
      {"BitwiseXor", binary(ops::bit_xor)},
      {"Cast", [](Call& call) { return cast_to(call, element_type(call.integer("to"))); }},
      {"CastLike", [](Call& call) { return cast_to(call, call.input(1).type()); }},
      {"Ceil", unary(ops::ceil)},
      {"Celu", with_alpha(ops::celu, 1)},
      {"Clip", clip},
      {"Cos", unary(ops::cos)},
      {"Cosh", unary(ops::cosh)},
      {"Div", binary(ops::div)},
      {"Elu", with_alpha(ops::elu, 1)},
      {"Equal", binary(ops::equal)},
      {"Erf", unary(ops::erf)},
      {"Erfc", unary(ops::erfc)},
      {"Exp", unary(ops::exp)},
      {"Expm1", unary(ops::expm1)},
      {"Floor", unary(ops::floor)},
      {"GeGLU", geglu},
      {"Gelu", [](Call& call) { return gelu_of(call)(call.input(0)); }},
      {"Greater", binary(ops::greater)},
      {"GreaterOrEqual", binary(ops::greater_equal)},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary(ops::hard_swish)},
      {"IsInf", is_inf},
      {"IsNaN", unary(ops::is_nan)},
      {"LeakyRelu", with_alpha(ops::leaky_relu, 0.01)},
      {"Less", binary(ops::less)},
      {"LessOrEqual", binary(ops::less_equal)},
      {"Log", unary(ops::log)},
      {"Log1p", unary(ops::log1p)},
      {"Max", variadic(ops::max)},
      {"Mean", [](Call& call) { return ops::average(call.all_inputs()); }},
      {"Min", variadic(ops::min)},
      {"Mish", unary(ops::mish)},
      {"Mod", mod},
      {"Mul", binary(ops::mul)},
      {"Neg", unary(ops::neg)},
      {"Not", unary(ops::bit_not)},
      {"Or", binary(ops::bit_or)},
      {"PRelu", binary(ops::prelu)},
      {"Pow", binary(ops::pow)},
      {"Reciprocal", unary(ops::reciprocal)},
      {"Relu", unary(ops::relu)},
      {"Round", unary(ops::round)},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", unary(ops::sigmoid)},
      {"Sign", unary(ops::sign)},
      {"Sin", unary(ops::sin)},
      {"Sinh", unary(ops::sinh)},
      {"Softplus", unary(ops::softplus)},
      {"Softsign", unary(ops::softsign)},
      {"Sqrt", unary(ops::sqrt)},
      {"Sub", binary(ops::sub)},
      {"Sum", variadic(ops::add)},
      {"SwiGLU", swiglu},
      {"Swish", with_alpha(ops::swish, 1)},
      {"Tan", unary(ops::tan)},
      {"Tanh", unary(ops::tanh)},
      {"ThresholdedRelu", with_alpha(ops::thresholded_relu, 1)},
      {"Where", where},
      {"Xor", binary(ops::bit_xor)},
  };
}

}  // namespace tilewright::onnx
