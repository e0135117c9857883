// Bounds checking of the reads in a definition.
#pragma once

#include "ir/expr.h"

namespace tilewright {

/// Whether `read` lies inside its tensor wherever `condition` holds.
bool is_safe_read(const Load& read, const Expr& condition);

/// The run-time check that `index` consists of, or null.
const Require* check_in(const Index& index);

/// Returns the element that `read` names, given that it is only evaluated where `condition` holds.
/// An index that cannot be proved to lie in range gets a run-time check; one that certainly leaves
/// the range is refused.
Expr check_read(const Load& read, const Expr& condition);

}  // namespace tilewright
