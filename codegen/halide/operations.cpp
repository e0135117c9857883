#include "codegen/halide/operations.h"

#include <cmath>

#include "ir/error.h"

namespace tilewright {
namespace {

using Value = Halide::Expr;
using Halide::Internal::make_const;
using Halide::Internal::make_zero;

Value as_type(const Halide::Type& type, const Value& bits) {
  return bits.type() == type ? bits : Halide::reinterpret(type, bits);
}

Value as_unsigned(const Value& value) { return as_type(Halide::UInt(value.type().bits()), value); }

Value compare_numbers(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    default: return a <= b;
  }
}

Value on_booleans(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Min:
    case Op::And: return a && b;
    case Op::Max:
    case Op::Or: return a || b;
    case Op::Xor: return a != b;
    case Op::Not: return !a;
    default: return compare_numbers(op, Halide::cast<uint8_t>(a), Halide::cast<uint8_t>(b));
  }
}

/// Halide's remainder is never negative, while ours has the sign of the divisor. Both give 0 for a
/// zero divisor.
Value divide(Op op, const Value& a, const Value& b) {
  if (b.type().is_uint() || Halide::Internal::is_positive_const(b)) {
    return op == Op::Div ? a / b : a % b;
  }
  const Value divisor = select(b == -1, 1, b);  // The lowest number over -1 would overflow.
  const Value remainder = a % divisor;
  const Value is_off = divisor < 0 && remainder != 0;
  if (op == Op::Mod) return remainder + select(is_off, divisor, 0);
  return select(b == -1, as_type(a.type(), -as_unsigned(a)), a / divisor - cast(a.type(), is_off));
}

Value shift(Op op, const Value& a, const Value& b) {
  const int last_bit = a.type().bits() - 1;
  const Value count = as_unsigned(b);
  const Value safe_count = min(count, last_bit);
  if (op == Op::ShiftRight && a.type().is_int()) return a >> safe_count;
  const Value shifted = op == Op::ShiftLeft ? as_unsigned(a) << safe_count : a >> safe_count;
  return as_type(a.type(), select(count <= last_bit, shifted, 0));
}

Value on_integers(Op op, const Value& a, const Value& b) {
  const Halide::Type type = a.type();
  switch (op) {
    case Op::Add: return as_type(type, as_unsigned(a) + as_unsigned(b));
    case Op::Sub: return as_type(type, as_unsigned(a) - as_unsigned(b));
    case Op::Mul: return as_type(type, as_unsigned(a) * as_unsigned(b));
    case Op::Neg: return as_type(type, -as_unsigned(a));
    case Op::Abs: return type.is_uint() ? a : select(a < 0, on_integers(Op::Neg, a, a), a);
    case Op::Div:
    case Op::Mod: return divide(op, a, b);
    case Op::Min: return min(a, b);
    case Op::Max: return max(a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return ~a;
    case Op::Popcount: return as_type(a.type(), Halide::popcount(as_unsigned(a)));
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(op, a, b);
    default: return compare_numbers(op, a, b);
  }
}

/// Our math functions have the C library's names.
Value call_c_library(Op op, const std::vector<Value>& operands) {
  using Halide::Internal::Call;
  const Halide::Type type = operands.front().type();
  const std::string name = fmt::format("{}{}", to_string(op), type.bits() == 32 ? "f" : "");
  return Call::make(type, name, operands, Call::PureExtern);
}

Value on_native_floats(Op op, const std::vector<Value>& operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Min: return min(a, b);
    case Op::Max: return max(a, b);
    case Op::Neg: return -a;
    case Op::Abs: return abs(a);
    case Op::Fma: return operands[2] + operands[0] * operands[1];
    case Op::Sqrt: return sqrt(a);
    case Op::Floor: return floor(a);
    case Op::Ceil: return ceil(a);
    case Op::Round: return round(a);
    case Op::Trunc: return trunc(a);
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Pow: return pow(a, b);
    case Op::Tanh: return tanh(a);
    case Op::Sigmoid: return 1 / (1 + exp(-a));
    case Op::Erf: return a.type().bits() == 32 ? erf(a) : call_c_library(op, operands);
    case Op::Sin: return sin(a);
    case Op::Cos: return cos(a);
    case Op::Atan: return atan(a);
    default: return is_comparison(op) ? compare_numbers(op, a, b) : call_c_library(op, operands);
  }
}

/// Each step is marked on its own, since Halide may move it out of the expression around it.
Value on_exact_floats(Op op, const std::vector<Value>& operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  const auto exactly = [](Op step, const auto&... values) {
    return on_exact_floats(step, {values...});
  };
  switch (op) {
    case Op::NotEqual: return !exactly(Op::Equal, a, b);  // Halide's is false for NaN.
    case Op::LessEqual:  // Halide's is !(b < a), which is true for NaN.
      return exactly(Op::Less, a, b) || exactly(Op::Equal, a, b);
    case Op::Abs: return as_type(a.type(), as_unsigned(a) << 1 >> 1);    // Halide's may keep -0.
    case Op::Neg: return exactly(Op::Mul, a, make_const(a.type(), -1));  // Halide's is 0 - a.
    case Op::Min:
      return strict_float(select(exactly(Op::Less, a, b) || exactly(Op::NotEqual, a, a), a, b));
    case Op::Max:
      return strict_float(select(exactly(Op::Less, b, a) || exactly(Op::NotEqual, a, a), a, b));
    case Op::Sigmoid: {
      const Value one = make_const(a.type(), 1);
      const Value small = exactly(Op::Exp, exactly(Op::Neg, exactly(Op::Abs, a)));
      const Value is_negative = exactly(Op::Less, a, make_zero(a.type()));
      return exactly(Op::Div, select(is_negative, small, one), exactly(Op::Add, one, small));
    }
    default:
      return strict_float(op == Op::Fma || is_math_function(op) ? call_c_library(op, operands)
                                                                : on_native_floats(op, operands));
  }
}

Value convert(DType result, const Value& value, HalideFloats floats) {
  const Halide::Type from = value.type();
  const Halide::Type to = halide_type(result);
  const auto holds = [&](Op comparison, const Value& a, const Value& b) {
    return halide_operation(comparison, DType::Bool, {a, b}, floats);
  };
  if (result == DType::Bool) return holds(Op::NotEqual, value, make_zero(from));
  if (is_float(result)) {
    return floats == HalideFloats::Exact ? strict_float(cast(to, value)) : cast(to, value);
  }
  if (to.can_represent(from)) return cast(to, value);
  if (!from.is_float()) return as_type(to, cast(Halide::UInt(to.bits()), value));
  const Scalar low = Scalar::lowest(result);
  const Scalar high = Scalar::highest(result);
  const Value is_above = holds(Op::LessEqual, make_const(from, high.real()), value);
  const Value is_below = holds(Op::LessEqual, value, make_const(from, low.real()));
  const Value is_outside = is_above || is_below || holds(Op::NotEqual, value, value);
  return select(is_above, halide_literal(high), is_below, halide_literal(low),
                cast(to, select(is_outside, make_zero(from), value)));
}

}  // namespace

Halide::Type halide_type(DType type) {
  const int bits = 8 * byte_size(type);
  if (type == DType::Bool) return Halide::Bool();
  if (type == DType::BF16) return Halide::BFloat(bits);
  if (is_float(type)) return Halide::Float(bits);
  return is_signed(type) ? Halide::Int(bits) : Halide::UInt(bits);
}

Halide::Expr halide_literal(const Scalar& value) {
  const Halide::Type type = halide_type(value.type());
  if (is_signed(value.type())) return make_const(type, value.integer());
  if (!is_float(value.type())) return make_const(type, value.bits());
  // Halide compares literals as numbers, which would merge -0 with 0 and NaN with anything.
  const bool is_ordinary = value.bits() == 0 || (value.real() != 0 && !std::isnan(value.real()));
  if (is_ordinary && !is_half(value.type())) return make_const(type, value.real());
  return as_type(type, make_const(Halide::UInt(type.bits()), value.bits()));
}

Halide::Expr halide_operation(Op op, DType result, const std::vector<Halide::Expr>& operands,
                              HalideFloats floats) {
  const Value& a = operands.front();
  if (op == Op::Choose || op == Op::Select) {
    const Value chosen = select(a, operands[1], operands[2]);
    return is_float(result) && floats == HalideFloats::Exact ? strict_float(chosen) : chosen;
  }
  if (op == Op::Cast) return convert(result, a, floats);
  if (op == Op::Bitcast) {
    const bool has_boolean = result == DType::Bool || a.type().is_bool();
    return has_boolean ? convert(result, a, floats) : as_type(halide_type(result), a);
  }
  if (a.type().is_bool()) return on_booleans(op, a, operands.back());
  if (!a.type().is_float()) return on_integers(op, a, operands.back());
  return floats == HalideFloats::Exact ? on_exact_floats(op, operands)
                                       : on_native_floats(op, operands);
}

}  // namespace tilewright
