// Arithmetic at about twice a float's precision, on unevaluated sums of two floats.
//
// It is exact only because code generation neither reorders nor contracts what is written here.
#pragma once

#include "codegen/math/coefficients.h"
#include "ir/expr.h"

namespace tilewright::math {

struct Wide {
  Expr high;
  Expr low;
};

inline Wide wide_constant(DType type, WideConstant value) {
  return {constant(type, value.high), constant(type, value.low)};
}

inline Wide exact_sum(const Expr& a, const Expr& b) {
  const Expr sum = a + b;
  const Expr b_share = sum - a;
  return {sum, (a - (sum - b_share)) + (b - b_share)};
}

inline Wide exact_product(const Expr& a, const Expr& b) {
  const Expr product = a * b;
  return {product, fma(a, b, -product)};
}

inline Wide operator+(const Wide& a, const Expr& b) {
  const Wide sum = exact_sum(a.high, b);
  return {sum.high, sum.low + a.low};
}

inline Wide operator+(const Wide& a, const Wide& b) {
  const Wide sum = a + b.high;
  return {sum.high, sum.low + b.low};
}

inline Wide operator*(const Wide& a, const Expr& b) {
  const Wide product = exact_product(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

inline Wide operator*(const Wide& a, const Wide& b) {
  const Wide product = a * b.high;
  return {product.high, fma(a.high, b.low, product.low)};
}

inline Wide operator/(const Expr& a, const Wide& b) {
  const Expr quotient = a / b.high;
  return {quotient, fma(-quotient, b.low, fma(-quotient, b.high, a)) / b.high};
}

}  // namespace tilewright::math
