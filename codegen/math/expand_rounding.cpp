#include "codegen/math/expand_rounding.h"

#include "te/quantization.h"

namespace tilewright {
namespace {

constexpr double kShifter = 0x1.8p23;

/// The steps, within the levels that the type has. NaN fails the first test, and so goes low.
Expr clamped_steps(const Rounding& rounding) {
  const DType type = rounding.zero.type();
  const Expr zero = cast(DType::F32, rounding.zero);
  const Expr low = cast(DType::F32, Scalar::lowest(type)) - zero;
  const Expr high = cast(DType::F32, Scalar::highest(type)) - zero;
  const Expr raised = choose(rounding.steps > low, rounding.steps, low);
  return choose(raised < high, raised, high);
}

Expr expand_round_trip(const Expr& node) {
  const auto* source = node.type() == DType::F32 ? node.operands_of(Op::Cast) : nullptr;
  const std::optional<Rounding> rounding =
      source != nullptr ? as_rounding(source->front()) : std::nullopt;
  if (!rounding) return node;
  return (clamped_steps(*rounding) + kShifter) - (kShifter - cast(DType::F32, rounding->zero));
}

Expr expand_level(const Expr& node) {
  const std::optional<Rounding> rounding = as_rounding(node);
  if (!rounding) return node;
  // An even zero point does not change where a tie goes, so it can join the same addition.
  const Expr early = (rounding->zero & 1).is(0) ? rounding->zero : constant(node.type(), 0);
  const Expr shifted = clamped_steps(*rounding) + (kShifter + cast(DType::F32, early));
  return cast(node.type(), bitcast(DType::U32, shifted)) + (rounding->zero - early);
}

}  // namespace

Stmt expand_rounding(const Stmt& stmt) {
  Rewriter round_trips(expand_round_trip);
  Rewriter levels(expand_level);
  return rewrite(rewrite(stmt, round_trips), levels);
}

}  // namespace tilewright
