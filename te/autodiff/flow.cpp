#include "te/autodiff/flow.h"

#include <algorithm>

namespace tilewright::autodiff {

Flow Flow::provided(const Expr& condition) const {
  // Taking a deep condition apart could take exponential time, as its parts may be shared.
  constexpr int kDeepest = 12;
  const auto* both = condition.operands_of(Op::And);
  if (both != nullptr && condition.node()->depth <= kDeepest) {
    return provided(both->front()).provided(both->back());
  }
  Flow result = *this;
  if (!condition.is(1)) add_once(result.guard, condition);
  return result;
}

Flow Flow::substituted(const Substitution& values) const {
  Rewriter rewriter = substituter(values);
  Flow result{rewriter(amount)};
  for (const Expr& part : guard) result = result.provided(rewriter(part));
  return result;
}

Expr Flow::condition() const {
  Expr all = true;
  for (const Expr& part : guard) {
    const Expr lazy = select(all, part, false);
    all = lazy.operands_of(Op::Select) != nullptr ? lazy : all && part;
  }
  return all;
}

Expr Flow::value() const { return select(condition(), amount, constant(amount.type(), 0)); }

Flow operator+(const Flow& a, const Flow& b) {
  const auto [a_rest, b_rest] = std::ranges::mismatch(a.guard, b.guard);
  const Flow left{a.amount, {a_rest, a.guard.end()}};
  const Flow right{b.amount, {b_rest, b.guard.end()}};
  const std::vector<Expr> common(a.guard.begin(), a_rest);
  const Expr in_left = left.condition();
  const Expr in_right = right.condition();
  if (in_left == !in_right) return {select(in_left, left.amount, right.amount), common};
  return Flow{left.value() + right.value(), common}.provided(in_left || in_right);
}

}  // namespace tilewright::autodiff
