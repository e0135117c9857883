// The expansion of each math function, for f32 and f64.
#pragma once

#include "codegen/math/wide.h"
#include "ir/expr.h"

namespace tilewright::math {

// exponentials.cpp
Expr expand_exp(const Expr& x);
Expr expand_exp(const Wide& x);
Expr expand_exp2(const Expr& x);
Expr expand_expm1(const Expr& x);
Expr expand_sigmoid(const Expr& x);
Expr expand_tanh(const Expr& x);
Expr expand_erf(const Expr& x);

// logarithms.cpp
Expr expand_log(const Expr& x);
Expr expand_log2(const Expr& x);
Expr expand_log1p(const Expr& x);
Expr expand_pow(const Expr& x, const Expr& y);

// trigonometry.cpp
Expr expand_sin(const Expr& x);
Expr expand_cos(const Expr& x);
Expr expand_atan(const Expr& x);
Expr expand_atan2(const Expr& y, const Expr& x);

// remainder.cpp
Expr expand_fmod(const Expr& x, const Expr& y);

}  // namespace tilewright::math
