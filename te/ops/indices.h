// Checks on indices that arrive as data, for the operators that gather and scatter.
#pragma once

#include <string>

#include "te/ops/operands.h"

namespace tilewright::ops {

void expect_indices(const Tensor& indices);

/// `indices`, for an operator in which a negative one fails the call, and does not count from the
/// end.
Tensor without_negatives(const Tensor& indices);

/// What becomes of a point whose index is out of range. `Skip` takes a negative one for such too.
enum class BadIndices : uint8_t { Fail, Skip };

/// The position on `axis` of `x` that `index` names. With `Skip` it is safe to use only where
/// `is_inside` holds, to which it adds its own condition.
Index position_on(const Tensor& x, int axis, const Expr& index, BadIndices policy, Expr& is_inside);

/// The message for an index that leaves `axis` of `x`.
std::string out_of_range(const Tensor& x, int axis);

/// The position on `axis` of `x` that the value `index` names, from either end. A failed check
/// gives 0, so a read needs a guard against an empty axis too.
Index checked_position(Expr index, const Tensor& x, int axis);

}  // namespace tilewright::ops
