#include "ir/checked_index.h"

#include <algorithm>

#include "ir/rewrite.h"
#include "ir/value_range.h"

namespace tilewright {
namespace {

/// Sums with larger numbers could overflow as indices, where values wrap.
bool is_small(const Expr& value) {
  constexpr Interval kSmall{-(int64_t{1} << 24), int64_t{1} << 24};
  const auto* literal = value.as<Literal>();
  return literal != nullptr && kSmall.holds(ValueRanges()(value));
}

Index as_sum(const Expr& value, int depth) {
  constexpr int kDeepest = 6;
  const auto* operation = value.as<Operation>();
  if (operation == nullptr || depth == kDeepest) return to_index(value);
  const auto& [op, operands] = *operation;
  const auto is_large = [](const Expr& part) {
    return part.as<Literal>() != nullptr && !is_small(part);
  };
  if (std::ranges::any_of(operands, is_large)) return to_index(value);
  const auto part = [&](size_t i) { return as_sum(operands[i], depth + 1); };
  if (op == Op::Add) return part(0) + part(1);
  if (op == Op::Sub) return part(0) - part(1);
  return to_index(value);
}

}  // namespace

Index RangeCheck::as_sum() const { return tilewright::as_sum(value, 0); }

std::optional<Expr> as_loaded_value(const Index& index) {
  if (index.terms().size() != 1 || index != Index(index.terms().front().atom)) return std::nullopt;
  const auto* loaded = std::get_if<atoms::Loaded>(&index.terms().front().atom->kind);
  return loaded != nullptr ? std::optional(Expr(loaded->value)) : std::nullopt;
}

bool has_check(const Expr& value) {
  bool found = false;
  for_each_expr(value, [&](const Expr& part) { found |= part.as<Require>() != nullptr; });
  return found;
}

std::optional<RangeCheck> as_range_check(const Atom& atom) {
  const auto* loaded = std::get_if<atoms::Loaded>(&atom->kind);
  const auto* check =
      loaded != nullptr && loaded->extent ? Expr(loaded->value).as<Require>() : nullptr;
  if (check == nullptr) return std::nullopt;
  const Expr& value = check->value;
  if (check->condition != (value >= 0 && value < Expr(*loaded->extent))) return std::nullopt;
  return RangeCheck{value, *loaded->extent, check};
}

Index without_checks(const Index& index) {
  Index result = index;
  for (const auto& [coefficient, atom] : index.terms()) {
    const std::optional<RangeCheck> check = as_range_check(atom);
    if (!check) continue;
    const Index sum = check->as_sum();
    const auto is_bare_axis = [](const Term& term) {
      return term.atom->newest_axis != 0 && !term.atom->has_loads;
    };
    if (std::ranges::any_of(sum.terms(), is_bare_axis)) result += (sum - Index(atom)) * coefficient;
  }
  return result;
}

}  // namespace tilewright
