// What travels backward through an expression: an amount, and the conditions under which it does.
#pragma once

#include <vector>

#include "ir/expr.h"
#include "ir/rewrite.h"

namespace tilewright::autodiff {

/// The guard is applied last, to the finished amount. Were it applied where the select stands, the
/// zero would still be multiplied by the derivative of the side not chosen, which may be NaN.
struct Flow {
  /// In the working type of what it flows to. It may only be evaluated where the guard holds.
  Expr amount;
  /// All must hold. Each may only be evaluated where those before it hold.
  std::vector<Expr> guard = {};

  /// The same flow, but only where `condition` holds too.
  [[nodiscard]] Flow provided(const Expr& condition) const;
  [[nodiscard]] Flow with_amount(const Expr& other) const { return {other, guard}; }
  [[nodiscard]] Flow substituted(const Substitution& values) const;

  /// The guard as one expression that is safe to evaluate anywhere.
  [[nodiscard]] Expr condition() const;
  /// The amount where the guard holds, and zero elsewhere.
  [[nodiscard]] Expr value() const;
};

Flow operator+(const Flow& a, const Flow& b);

/// A flow that has reached a read, at each point of the reader's axes.
struct ReadFlow {
  Load read;
  Flow flow;
};

}  // namespace tilewright::autodiff
