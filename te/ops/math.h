// Functions of floats, element by element.
#pragma once

#include "te/tensor.h"

namespace tilewright::ops {

Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Ties go to the even neighbour.
Tensor round(const Tensor& x);

Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor erf(const Tensor& x);
/// 1 - erf(x). Its absolute error is that of `erf`, but its far tail is 0.
Tensor erfc(const Tensor& x);

Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);

Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);

}  // namespace tilewright::ops
