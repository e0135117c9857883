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

/// A cast turns NaN into 0, which is the lowest level only of an unsigned type.
Expr saturated(DType type, const Expr& level) {
  return cast(type,
              is_signed(type) ? choose(is_nan(level), Scalar::lowest(level.type()), level) : level);
}

}  // namespace

Expr Rounding::value() const {
  const Expr level = zero.is(0) ? round(steps) : round(steps) + cast(steps.type(), zero);
  return saturated(zero.type(), level);
}

std::optional<Rounding> as_rounding(const Expr& value) {
  const DType type = value.type();
  const auto* source = value.operands_of(Op::Cast);
  if (source == nullptr || !is_integer(type) || byte_size(type) > 2) return std::nullopt;
  const auto* sides = source->front().operands_of(Op::Choose);
  const Expr& level = sides != nullptr ? sides->back() : source->front();
  if (level.type() != DType::F32 || saturated(type, level) != value) return std::nullopt;

  const auto* terms = level.operands_of(Op::Add);
  const auto* rounded = (terms != nullptr ? terms->front() : level).operands_of(Op::Round);
  const std::optional<Expr> zero =
      terms != nullptr ? narrow_source(terms->back(), type) : constant(type, 0);
  if (rounded == nullptr || !zero) return std::nullopt;
  return Rounding{rounded->front(), *zero};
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
