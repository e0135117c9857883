// Arithmetic, comparisons and logic, element by element. Operands broadcast.
#pragma once

#include <vector>

#include "te/tensor.h"

namespace tilewright::ops {

Tensor add(const Tensor& a, const Tensor& b);
Tensor sub(const Tensor& a, const Tensor& b);
Tensor mul(const Tensor& a, const Tensor& b);
/// Integers round toward zero, and a zero divisor gives 0.
Tensor div(const Tensor& a, const Tensor& b);
/// The remainder with the sign of the divisor.
Tensor mod(const Tensor& a, const Tensor& b);
/// The remainder with the sign of the dividend.
Tensor fmod(const Tensor& a, const Tensor& b);
/// The two may differ in type. The result has that of `base`.
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor min(const Tensor& a, const Tensor& b);
Tensor max(const Tensor& a, const Tensor& b);
/// The mean of one or more tensors.
Tensor average(const std::vector<Tensor>& operands);

Tensor neg(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);

Tensor equal(const Tensor& a, const Tensor& b);
Tensor less(const Tensor& a, const Tensor& b);
Tensor less_equal(const Tensor& a, const Tensor& b);
Tensor greater(const Tensor& a, const Tensor& b);
Tensor greater_equal(const Tensor& a, const Tensor& b);
Tensor is_nan(const Tensor& x);
Tensor is_inf(const Tensor& x, bool negative = true, bool positive = true);

/// Logical on booleans, bitwise on integers.
Tensor bit_and(const Tensor& a, const Tensor& b);
Tensor bit_or(const Tensor& a, const Tensor& b);
Tensor bit_xor(const Tensor& a, const Tensor& b);
Tensor bit_not(const Tensor& x);
Tensor shift_left(const Tensor& x, const Tensor& bits);
Tensor shift_right(const Tensor& x, const Tensor& bits);

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
Tensor cast(const Tensor& x, DType type);
/// As `cast`, but a float that an integer type cannot hold does not saturate. It goes as it does in
/// C on x86-64: to i32, or to i64 for a type that i32 does not cover, and then wraps. NaN and what
/// even those cannot hold become their lowest value first.
Tensor wrapping_cast(const Tensor& x, DType type);
/// The same bits as a type of the same size. As a boolean, any byte but 0 is true.
Tensor bit_cast(const Tensor& x, DType type);

/// The division of `div`, on scalars.
Expr truncating_div(const Expr& a, const Expr& b);

}  // namespace tilewright::ops
