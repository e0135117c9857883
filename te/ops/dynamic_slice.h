// A strided slice whose bounds and steps arrive at run time.
//
// For each axis, small stages turn start, end and step into sizes: the first position, the length
// and the step. The slice itself is then an affine read, which fuses like any other.
//
//   y[i: length_0, j: 4] = x[first_0 + i * 2, j]
#pragma once

#include <vector>

#include "te/ops/slice.h"

namespace tilewright::ops {

/// As SliceRange, but each member is an integer value of any type that uses no axis.
struct DynamicRange {
  Expr axis;
  Expr start;
  Expr end;
  Expr step = 1;
};

/// A step of 0, or an axis that `x` lacks or that is named twice, makes the call fail. What does
/// not depend on data is resolved at compile time, as by `slice`.
Tensor dynamic_slice(const Tensor& x, const std::vector<DynamicRange>& ranges,
                     EarlyStart early_start = EarlyStart::GivesFirstElement);

}  // namespace tilewright::ops
