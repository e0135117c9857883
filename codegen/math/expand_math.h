// Replaces math functions by plain arithmetic, which vectorizes and needs no libm.
//
//   exp(x)   =>   let n = round(x * log2(e)); polynomial(x - n * log(2)) * 2^n
//
// docs/numerics.md lists the error bounds.
#pragma once

#include "ir/expr.h"

namespace tilewright {

/// A rule for a Rewriter. Expands `node` if it is a math function of f32 or f64, and returns any
/// other node as it is. Run `widen_halves` first.
Expr expand_math(const Expr& node);

}  // namespace tilewright
