// Arithmetic, logic, math functions and activations.
#include <limits>
#include <numbers>

#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/activation.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"
#include "te/ops/math.h"
#include "te/ops/reshape.h"

namespace tilewright::tensorflow {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Tensor&, const Tensor&);

Converter unary(Unary op) {
  return [op](Call& call) { return op(call.input(0)); };
}

/// Unlike ONNX, TensorFlow has no operator on two types.
Converter binary(Binary op) {
  return [op](Call& call) {
    ops::expect_type(call.input(1), call.input(0).type(), "the second operand, like the first,");
    return op(call.input(0), call.input(1));
  };
}

Converter of_float(const char* name, Expr (*function)(const Expr&)) {
  return [=](Call& call) { return ops::map_floats(name, call.input(0), function); };
}

Converter of_pair(const char* name, Expr (*function)(const Expr&, const Expr&)) {
  return
      [=](Call& call) { return ops::zip_elements(name, call.input(0), call.input(1), function); };
}

Expr floor_quotient(const Expr& a, const Expr& b) {
  return is_float(a.type()) ? floor(a / b) : a / b;
}

Expr truncated_quotient(const Expr& a, const Expr& b) {
  return is_float(a.type()) ? trunc(a / b) : ops::truncating_div(a, b);
}

/// `value`, but 0 wherever `factor` is, even in place of NaN.
Expr unless_zero(const Expr& factor, const Expr& value) {
  return choose(equal(factor, 0), 0, value);
}

Expr angle(const Expr& y, const Expr& x) {
  constexpr double kPi = std::numbers::pi;
  const auto has_minus = [](const Expr& v) { return v < 0 || 1 / v < 0; };  // Also -0.
  const Expr acute = choose(equal(abs(x), abs(y)), unless_zero(y, constant(x.type(), kPi / 4)),
                            atan(abs(y) / abs(x)));
  const Expr upper = choose(has_minus(x), kPi - acute, acute);
  return choose(has_minus(y), -upper, upper);
}

/// TensorFlow clamps the count of a shift to the type's width.
Expr shift_count(const Expr& bits) { return min(max(bits, 0), 8 * byte_size(bits.type()) - 1); }

Tensor add_n(Call& call) {
  const std::vector<Tensor> operands = call.all_inputs();
  Tensor total = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) total = ops::add(total, operands[i]);
  return total;
}

Tensor cast_to(Call& call) {
  const Tensor x = call.input(0);
  const DType type = call.type("DstT");
  ops::expect_type(x, call.type("SrcT", x.type()), "the input, as 'SrcT' says,");
  if (call.flag("Truncate") && is_float(type) && byte_size(type) < byte_size(x.type())) {
    refuse("a cast that cuts off the bits of a float is not supported; set 'Truncate' to false");
  }
  return ops::cast(x, type);
}

Tensor clip(Call& call) { return ops::max(ops::min(call.input(0), call.input(2)), call.input(1)); }

Tensor is_finite(Call& call) {
  ops::expect_float(call.input(0), "the input");
  return ops::map_elements("is_finite", call.input(0), [](const Expr& v) {
    return abs(v) < std::numeric_limits<double>::infinity();
  });
}

Tensor round_to_even(Call& call) {
  return is_integer(call.input(0).type()) ? call.input(0) : ops::round(call.input(0));
}

Tensor square(Call& call) {
  return ops::map_elements("square", call.input(0), [](const Expr& v) { return v * v; });
}

/// In the first version, a condition of rank 1 picks whole rows.
Tensor select_rows(Call& call) {
  Tensor condition = call.input(0);
  const Tensor x = call.input(1);
  if (condition.rank() == 1) condition = ops::unsqueeze(condition, ops::axis_range(1, x.rank()));
  return ops::where(condition, x, call.input(2));
}

/// Rounds to an even grid from about `low` to `high`, shifted so that 0 lies on it.
Tensor fake_quantize(Call& call, const Expr& low, const Expr& high) {
  const int64_t bits = call.integer("num_bits", 8);
  if (bits < 2 || bits > 16) refuse("'num_bits' is {}; give a number from 2 to 16", bits);
  ops::expect_type(call.input(0), DType::F32, "the input");
  const Expr first = constant(DType::F32, call.flag("narrow_range") ? 1 : 0);
  const Expr last = constant(DType::F32, (1 << bits) - 1);
  const Expr step = (high - low) / (last - first);
  const Expr steps_per_unit = (last - first) / (high - low);
  const Expr zero = floor(min(max(first - low / step, first), last) + 0.5);
  const Expr least = (first - zero) * step;
  return ops::map_elements("quantized", call.input(0), [&](const Expr& v) {
    const Expr offset = min(max(v, least), (last - zero) * step) - least;
    const Expr rounded = floor(offset * steps_per_unit + 0.5) * step + least;
    return choose(equal(low, 0) && equal(high, 0), 0, rounded);
  });
}

Tensor fake_quantize_by_attributes(Call& call) {
  return fake_quantize(call, constant(DType::F32, call.real("min", -6)),
                       constant(DType::F32, call.real("max", 6)));
}

Tensor fake_quantize_by_inputs(Call& call) {
  return fake_quantize(call, call.scalar(1, "min", DType::F32), call.scalar(2, "max", DType::F32));
}

}  // namespace

Converters elementwise_converters() {
  using E = const Expr&;
  return {
      {"Abs", unary(ops::abs)},
      {"Acos", unary(ops::acos)},
      {"Acosh", unary(ops::acosh)},
      {"Add", binary(ops::add)},
      {"AddN", add_n},
      {"AddV2", binary(ops::add)},
      {"Asin", unary(ops::asin)},
      {"Asinh", unary(ops::asinh)},
      {"Atan", unary(ops::atan)},
      {"Atan2", of_pair("angle", angle)},
      {"Atanh", unary(ops::atanh)},
      {"BitwiseAnd", binary(ops::bit_and)},
      {"BitwiseOr", binary(ops::bit_or)},
      {"BitwiseXor", binary(ops::bit_xor)},
      {"Cast", cast_to},
      {"Ceil", unary(ops::ceil)},
      {"ClipByValue", clip},
      {"Cos", unary(ops::cos)},
      {"Cosh", unary(ops::cosh)},
      {"Div", binary(ops::div)},
      {"DivNoNan", of_pair("div", [](E a, E b) { return unless_zero(b, a / b); })},
      {"Elu", [](Call& call) { return ops::elu(call.input(0)); }},
      {"Equal", binary(ops::equal)},
      {"Erf", unary(ops::erf)},
      {"Erfc", unary(ops::erfc)},
      {"Exp", unary(ops::exp)},
      {"Expm1", of_float("expm1", expm1)},
      {"FakeQuantWithMinMaxArgs", fake_quantize_by_attributes},
      {"FakeQuantWithMinMaxVars", fake_quantize_by_inputs},
      {"Floor", unary(ops::floor)},
      {"FloorDiv", of_pair("div", floor_quotient)},
      {"FloorMod", binary(ops::mod)},
      {"Greater", binary(ops::greater)},
      {"GreaterEqual", binary(ops::greater_equal)},
      {"Inv", unary(ops::reciprocal)},
      {"Invert", unary(ops::bit_not)},
      {"IsFinite", is_finite},
      {"IsInf", [](Call& call) { return ops::is_inf(call.input(0)); }},
      {"IsNan", unary(ops::is_nan)},
      {"LeakyRelu",
       [](Call& call) { return ops::leaky_relu(call.input(0), call.real("alpha", 0.2)); }},
      {"LeftShift", of_pair("shifted", [](E a, E b) { return a << shift_count(b); })},
      {"Less", binary(ops::less)},
      {"LessEqual", binary(ops::less_equal)},
      {"Log", unary(ops::log)},
      {"Log1p", of_float("log1p", log1p)},
      {"LogicalAnd", binary(ops::bit_and)},
      {"LogicalNot", unary(ops::bit_not)},
      {"LogicalOr", binary(ops::bit_or)},
      {"Maximum", binary(ops::max)},
      {"Minimum", binary(ops::min)},
      {"Mod", binary(ops::fmod)},
      {"Mul", binary(ops::mul)},
      {"MulNoNan", of_pair("mul", [](E a, E b) { return unless_zero(b, a * b); })},
      {"Neg", unary(ops::neg)},
      {"NotEqual", of_pair("unequal", not_equal)},
      {"Pow", binary(ops::pow)},
      {"RealDiv", binary(ops::div)},
      {"Reciprocal", unary(ops::reciprocal)},
      {"Relu", unary(ops::relu)},
      {"Relu6", [](Call& call) { return ops::clip(call.input(0), 0, 6); }},
      {"RightShift", of_pair("shifted", [](E a, E b) { return a >> shift_count(b); })},
      {"Rint", unary(ops::round)},
      {"Round", round_to_even},
      {"Rsqrt", of_float("rsqrt", [](E v) { return 1 / sqrt(v); })},
      {"Select", select_rows},
      {"SelectV2",
       [](Call& call) { return ops::where(call.input(0), call.input(1), call.input(2)); }},
      {"Selu", [](Call& call) { return ops::selu(call.input(0)); }},
      {"Sigmoid", unary(ops::sigmoid)},
      {"Sign", unary(ops::sign)},
      {"Sin", unary(ops::sin)},
      {"Sinh", unary(ops::sinh)},
      {"Softplus", unary(ops::softplus)},
      {"Softsign", unary(ops::softsign)},
      {"Sqrt", unary(ops::sqrt)},
      {"Square", square},
      {"SquaredDifference", of_pair("square", [](E a, E b) { return (a - b) * (a - b); })},
      {"Sub", binary(ops::sub)},
      {"Tan", unary(ops::tan)},
      {"Tanh", unary(ops::tanh)},
      {"TruncateDiv", of_pair("div", truncated_quotient)},
      {"TruncateMod", binary(ops::fmod)},
      {"Xdivy", of_pair("div", [](E a, E b) { return unless_zero(a, a / b); })},
      {"Xlogy", of_pair("xlogy", [](E a, E b) { return unless_zero(a, a * log(b)); })},
  };
}

}  // namespace tilewright::tensorflow
