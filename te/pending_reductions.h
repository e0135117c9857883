// A reduction inside an expression is *pending*: a read of a tensor that has no name yet, until the
// definition around it makes it a stage. Its axes may still lack an extent, or have a range.
#pragma once

#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

Buffer define_reduction(std::string name, Reduce reduction, bool is_pending);

/// The reduction that `read` stands for, or null.
const Reduce* pending_reduction(const Load& read);

/// The axes that `values` use and `bound` does not list.
std::vector<Var> free_axes(const std::vector<Expr>& values, const std::vector<Var>& bound);

/// Whether the extent of `axis` is left to be inferred.
bool is_unsized(const Var& axis);

struct SizedAxes {
  /// The axes are its `reduced`, and the value is its only one.
  Reduce parts;
  std::vector<SizeCheck> checks;
};

/// Gives each unsized axis the extent that the plain reads in `value` call for.
SizedAxes infer_extents(const std::vector<Var>& axes, const Expr& value);

/// Turns each extent that depends on axes or on data into a guard; see te/ranges.h.
Reduce with_guarded_ranges(Reduce reduction);
/// Here the guard joins the condition.
void guard_ranges(Scatter& scatter);

}  // namespace tilewright
