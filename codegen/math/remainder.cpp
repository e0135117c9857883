// fmod is exact. With |x| = a * 2^d and |y| = m in units of y's last bit, it is a * 2^d modulo the
// integer m, and repeated squaring finds that in one step for each bit of d.
#include <bit>
#include <cmath>

#include "codegen/math/float_bits.h"
#include "codegen/math/functions.h"

namespace tilewright::math {
namespace {

/// The residue of about the least magnitude, which leaves products the room to stay exact.
Expr balance(const Expr& a, const Expr& m) { return fma(-round(a / m), m, a); }

Expr multiply(const Expr& a, const Expr& b, const Expr& m) {
  const Wide product = exact_product(a, b);
  return balance(product.high, m) + product.low;
}

}  // namespace

Expr expand_fmod(const Expr& x, const Expr& y) {
  const FloatFormat format(x.type());
  const double unit = std::ldexp(1, -format.fraction_bits);
  const Decomposed dividend = decompose(abs(x), 1);
  const Decomposed divisor = decompose(abs(y), 1);
  const Expr m = divisor.mantissa * (1 / unit);
  const Expr d = dividend.exponent - divisor.exponent;

  Expr power = constant(x.type(), 1);
  const auto widest = static_cast<unsigned>((2 * format.bias) + format.fraction_bits);
  for (unsigned bit = std::bit_floor(widest); bit > 0; bit /= 2) {
    const Expr square = multiply(power, power, m);
    power = balance(choose(equal(d & bit, 0), square, square + square), m);
  }
  const Expr residue = multiply(balance(dividend.mantissa * (1 / unit), m), power, m);
  const Expr positive = choose(residue < 0, residue + m, residue);
  const Expr magnitude = scale(positive * unit, divisor.exponent + (2 * format.bias));

  const Expr is_defined = abs(x) < kInfinity && abs(y) > 0;
  return choose(is_defined, choose(abs(x) < abs(y), x, with_sign(magnitude, x)), kNan);
}

}  // namespace tilewright::math
