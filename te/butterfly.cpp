#include "te/butterfly.h"

#include <algorithm>

namespace tilewright {
namespace {

constexpr int64_t kMostCases = 8;

}  // namespace

Expr one_of(const Var& axis, const std::vector<Expr>& cases) {
  Expr value = cases.back();
  for (size_t i = cases.size() - 1; i-- > 0;) value = select(Index(axis) <= i, cases[i], value);
  return value;
}

std::optional<size_t> butterfly_axis(const Stage& stage) {
  const auto* map = stage.as<Map>();
  if (map == nullptr) return std::nullopt;
  const auto* sides = map->value.operands_of(Op::Choose);
  if (sides == nullptr) sides = map->value.operands_of(Op::Select);
  const auto* test = sides != nullptr ? sides->front().as<NonNegative>() : nullptr;
  const std::optional<Var> axis = test != nullptr ? (-test->index).as_var() : std::nullopt;
  if (!axis || !contains(map->axes, *axis) || !axis->extent().is_constant()) return std::nullopt;
  const std::vector<Load> rest = loads_in((*sides)[2]);
  const bool is_shared = std::ranges::any_of(loads_in((*sides)[1]), [&](const Load& read) {
    return contains(rest, read) && !uses(read, *axis);
  });
  if (!is_shared || axis->extent().value() > kMostCases) return std::nullopt;
  return std::ranges::find(map->axes, *axis) - map->axes.begin();
}

}  // namespace tilewright
