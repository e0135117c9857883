#include "te/quantization.h"

namespace tilewright {
namespace {

/// The value of `type` that `wide` was converted from, or that the literal `wide` equals.
std::optional<Expr> narrow_source(const Expr& wide, DType type) {
  if (const auto* literal = wide.as<Literal>()) {
    const Scalar narrow = literal->value.cast(type);
    return narrow.real() == literal->value.real() ? std::optional(Expr(narrow)) : std::nullopt;
  }
  const auto* source = wide.operands_of(Op::Cast);
  if (source == nullptr || source->front().type() != type) return std::nullopt;
  return source->front();
}

}  // namespace

Expr Rounding::value() const {
  Expr level = round(steps);
  if (!zero.is(0)) level = level + cast(level.type(), zero);
  // A cast turns NaN into 0, which is the lowest level only of an unsigned type.
  if (is_signed(zero.type())) level = choose(is_nan(level), Scalar::lowest(level.type()), level);
  return cast(zero.type(), level);
}

std::optional<Rounding> as_rounding(const Expr& value) {
  const DType type = value.type();
  const auto* source = value.operands_of(Op::Cast);
  if (source == nullptr || !is_integer(type) || byte_size(type) > 2) return std::nullopt;
  Expr level = source->front();
  if (const auto* sides = level.operands_of(Op::Choose)) level = Expr(sides->back());

  const auto* terms = level.operands_of(Op::Add);
  const auto* rounded = (terms != nullptr ? terms->front() : level).operands_of(Op::Round);
  if (rounded == nullptr || level.type() != DType::F32) return std::nullopt;
  const std::optional<Expr> zero =
      terms != nullptr ? narrow_source(terms->back(), type) : constant(type, 0);
  if (!zero) return std::nullopt;
  const Rounding found{rounded->front(), *zero};
  return found.value() == value ? std::optional(found) : std::nullopt;
}

Expr Dequantization::value() const {
  const Expr real = cast(scale.type(), level);
  return (zero.is(0) ? real : real - cast(scale.type(), zero)) * scale;
}

std::optional<Dequantization> as_dequantization(const Expr& value) {
  if (value.type() != DType::F32 && value.type() != DType::I32) return std::nullopt;
  if (const auto* factors = value.operands_of(Op::Mul)) {
    std::optional<Dequantization> found = as_dequantization(factors->front());
    if (!found || !found->scale.is(1)) return std::nullopt;
    found->scale = factors->back();
    return found;
  }
  const auto* terms = value.operands_of(Op::Sub);
  const auto* source = (terms != nullptr ? terms->front() : value).operands_of(Op::Cast);
  if (source == nullptr || !is_byte(source->front().type())) return std::nullopt;
  const Expr& level = source->front();
  const std::optional<Expr> zero =
      terms != nullptr ? narrow_source(terms->back(), level.type()) : constant(level.type(), 0);
  if (!zero) return std::nullopt;
  return Dequantization{level, *zero, constant(value.type(), 1)};
}

}  // namespace tilewright
