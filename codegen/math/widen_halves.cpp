#include "codegen/math/widen_halves.h"

namespace tilewright {
namespace {

// Moving an f16's fields to their places in an f32.
constexpr int kExtraFractionBits = 23 - 10;
constexpr int kExtraBias = (127 - 15) << 23;
constexpr int kF16Infinity = 0x7c00;
constexpr int kF16Nan = 0x7e00;
constexpr double kF16SmallestNormal = 0x1p-14;
constexpr int kBf16Nan = 0x7fc0;

Expr as_bits(const Expr& value) { return bitcast(DType::U32, value); }
Expr as_float(const Expr& bits) { return bitcast(DType::F32, bits); }

Expr widen(const Expr& value) {
  if (!is_half(value.type())) return value;
  const Expr bits = cast(DType::U32, bitcast(DType::U16, value));
  if (value.type() == DType::BF16) return as_float(bits << 16);
  const Expr rebased = ((bits & 0x7fff) << kExtraFractionBits) + kExtraBias;
  const Expr field = bits & kF16Infinity;
  // A denormal borrows a leading one and gives it back. Infinity and NaN go on to f32's top field.
  const Expr denormal = as_bits(as_float(rebased + (1 << 23)) - kF16SmallestNormal);
  const Expr other = choose(equal(field, kF16Infinity), rebased + kExtraBias, rebased);
  return as_float(choose(equal(field, 0), denormal, other) | ((bits & 0x8000) << 16));
}

/// bits / 2^count, rounded to nearest even.
Expr shift_rounding(const Expr& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Expr f16_magnitude(const Expr& x) {
  // The last bit of a sum with 0.5 is worth as much as the last bit of a denormal f16.
  const Expr denormal = as_bits(x + 0.5) - as_bits(constant(DType::F32, 0.5));
  const Expr normal = shift_rounding(as_bits(x) - kExtraBias, kExtraFractionBits);
  return choose(x < kF16SmallestNormal, denormal, min(normal, kF16Infinity));
}

Expr narrow(DType type, const Expr& x) {
  const Expr magnitude = type == DType::F16
                             ? choose(is_nan(x), kF16Nan, f16_magnitude(abs(x)))
                             : choose(is_nan(x), kBf16Nan, shift_rounding(as_bits(abs(x)), 16));
  return bitcast(type, cast(DType::U16, magnitude | ((as_bits(x) >> 16) & 0x8000)));
}

/// An f32 that narrows as `value` itself would. Rounding to nearest twice could invent a tie, so an
/// inexact value is truncated and marked in its last bit.
Expr round_to_odd(const Expr& value) {
  Expr nearest = cast(DType::F32, value);
  if (value.type() == DType::F32 || byte_size(value.type()) <= 2) return nearest;
  const Expr exact = abs(cast(DType::F64, value));
  const Expr rounded = abs(cast(DType::F64, nearest));
  const Expr bits = as_bits(nearest);
  return as_float(choose(rounded > exact, (bits - 1) | 1, choose(rounded < exact, bits | 1, bits)));
}

/// Rebuilds a select or a check so that it passes 16-bit integers through.
Expr on_bit_patterns(const Expr& node, const std::vector<Expr>& operands) {
  if (!is_half(node.type())) return node;
  const auto as_integer = [](const Expr& operand) {
    return is_half(operand.type()) ? bitcast(DType::U16, operand) : operand;
  };
  return bitcast(node.type(), with_operands(node, map_each(operands, as_integer)));
}

Expr through_f32(const Expr& node, HalfConversions native) {
  const auto is_native = [&](DType type) { return type == DType::F16 ? native.f16 : native.bf16; };
  const auto to_f32 = [&](const Expr& value) {
    return is_half(value.type()) && is_native(value.type()) ? cast(DType::F32, value)
                                                            : widen(value);
  };
  const auto from_f32 = [&](DType type, const Expr& value) {
    return is_native(type) ? cast(type, value) : narrow(type, value);
  };
  if (const auto* check = node.as<Require>()) {
    return on_bit_patterns(node, {check->condition, check->value});
  }
  const auto* operation = node.as<Operation>();
  if (operation == nullptr || operation->op == Op::Bitcast || operation->op == Op::Pack)
    return node;
  const auto& [op, operands] = *operation;
  if (op == Op::Choose || op == Op::Select) return on_bit_patterns(node, operands);

  const DType type = node.type();
  if (!is_half(type) && !is_half(operands.front().type())) return node;
  if (op == Op::Cast) {
    const Expr value = to_f32(operands.front());
    return is_half(type) ? from_f32(type, round_to_odd(value)) : cast(type, value);
  }
  const Expr result = operate(op, map_each(operands, to_f32));
  return is_half(type) ? from_f32(type, result) : result;
}

}  // namespace

Expr widen_halves(const Expr& node) { return through_f32(node, {}); }

Function widen_halves(Function function, HalfConversions native) {
  Rewriter rewriter([&](const Expr& node) { return through_f32(node, native); });
  function.body = rewrite(function.body, rewriter);
  return function;
}

}  // namespace tilewright
