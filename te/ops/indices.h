// Checks on indices that arrive as data, for the operators that gather and scatter.
#pragma once

#include <string>

#include "te/ops/operands.h"

namespace tilewright::ops {

void expect_indices(const Tensor& indices);

/// The message for an index that leaves `axis` of `x`.
std::string out_of_range(const Tensor& x, int axis);

/// The position on `axis` of `x` that the value `index` names, from either end. A failed check
/// gives 0, so a read needs a guard against an empty axis too.
Index checked_position(Expr index, const Tensor& x, int axis);

}  // namespace tilewright::ops
