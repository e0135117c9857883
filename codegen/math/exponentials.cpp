// Everything here starts from exp(x) = 2^n * exp(r), with an integer n and |r| <= log(2) / 2.
// Arguments are clamped to where the result has settled. A NaN passes through the clamp, and then
// through the polynomial, so it needs no test.
#include <cmath>
#include <numbers>

#include "codegen/math/coefficients.h"
#include "codegen/math/float_bits.h"
#include "codegen/math/functions.h"

namespace tilewright::math {
namespace {

using std::numbers::ln2;

struct Reduced {
  Expr n;
  /// An integer whose low bits hold n plus the offset that was asked for.
  Expr field;
  /// Enough where the error, which grows with n, ends up in a term that shrinks as 2^-|n|.
  Expr rough_r;

  [[nodiscard]] Expr r() const { return fma(n, -coefficients(n.type()).ln2.low, rough_r); }
};

Reduced reduce(const Expr& x, int offset) {
  const double rounder = FloatFormat(x.type()).rounder() + offset;
  const Expr shifted = fma(x, std::numbers::log2e, rounder);
  const Expr n = shifted - rounder;
  return {n, bits_of(shifted), fma(n, -coefficients(x.type()).ln2.high, x)};
}

Expr clamp(const Expr& x, double low, double high) { return min(max(x, low), high); }

Expr small_exp(const Expr& r) { return fma(polynomial(r, coefficients(r.type()).exp), r, 1); }

Expr small_expm1(const Expr& r) {
  return fma(polynomial(r, coefficients(r.type()).expm1), r * r, r);
}

/// Where exp has overflowed.
double highest_argument(const FloatFormat& format) { return (format.bias + 1.25) * ln2; }
/// So far into underflow that no product is denormal on the way to zero, which would be slow.
double lowest_argument(const FloatFormat& format) { return -1.5 * format.bias * ln2; }
/// Where exp(-x) no longer shows beside 1.
double saturation(const FloatFormat& format) { return (format.precision() + 3) * ln2; }

Reduced reduce_for_scale(const Expr& x) {
  const FloatFormat format(x.type());
  return reduce(clamp(x, lowest_argument(format), highest_argument(format)), 2 * format.bias);
}

/// Whether `x` is itself a clamp, within which 2^n is a normal number.
bool is_clamped_to_normal(const Expr& x) {
  const FloatFormat format(x.type());
  const auto is_near = [&](const Expr& limit) {
    const auto* literal = limit.as<Literal>();
    return literal != nullptr && std::abs(literal->value.real()) <= (format.bias - 1) * ln2;
  };
  const auto* upper = x.operands_of(Op::Min);
  const auto* lower = upper != nullptr ? upper->front().operands_of(Op::Max) : nullptr;
  return lower != nullptr && is_near(upper->back()) && is_near(lower->back());
}

}  // namespace

Expr expand_exp(const Expr& x) {
  if (is_clamped_to_normal(x)) {
    const Reduced reduced = reduce(x, FloatFormat(x.type()).bias);
    return small_exp(reduced.r()) * power_of_two(reduced.field);
  }
  const Reduced reduced = reduce_for_scale(x);
  return scale(small_exp(reduced.r()), reduced.field);
}

Expr expand_exp(const Wide& x) {
  const Reduced reduced = reduce_for_scale(x.high);
  // Beyond the clamp, the low part may be large or NaN.
  const Expr is_inside = abs(x.high) < -lowest_argument(FloatFormat(x.high.type()));
  return scale(small_expm1(reduced.r() + choose(is_inside, x.low, 0)) + 1, reduced.field);
}

Expr expand_exp2(const Expr& x) {
  const FloatFormat format(x.type());
  const Expr power = clamp(x, lowest_argument(format) / ln2, highest_argument(format) / ln2);
  const double rounder = format.rounder() + (2 * format.bias);
  const Expr shifted = power + rounder;
  return scale(small_exp((power - (shifted - rounder)) * ln2), bits_of(shifted));
}

Expr expand_expm1(const Expr& x) {
  const FloatFormat format(x.type());
  // Half the result is computed, because 2^n overflows a little before the result does.
  const Reduced reduced =
      reduce(clamp(x, -saturation(format), highest_argument(format)), format.bias - 1);
  const Expr power = power_of_two(reduced.field);
  const Expr half = fma(power, small_expm1(reduced.r()), power - 0.5);
  return choose(abs(x) < std::ldexp(1, -format.precision()), x, half + half);
}

Expr expand_sigmoid(const Expr& x) {
  const FloatFormat format(x.type());
  // Scaling both sides of 1 / (1 + exp(-x)) down keeps the divisor finite until the result is zero.
  const int shift = format.precision() + 8;
  const double one = std::ldexp(1, -shift);
  const double lowest = -(format.bias + shift - 1) * ln2;
  const Reduced reduced = reduce(-clamp(x, lowest, saturation(format)), format.bias - shift);
  return one / fma(small_exp(reduced.r()), power_of_two(reduced.field), one);
}

Expr expand_tanh(const Expr& x) {
  const FloatFormat format(x.type());
  const Expr magnitude = min(abs(x), saturation(format) / 2);
  const Reduced reduced = reduce(magnitude + magnitude, format.bias);
  const Expr power = power_of_two(reduced.field);
  const Expr growth = fma(power, small_expm1(reduced.rough_r), power - 1);
  return with_sign(growth / (growth + 2), x);
}

Expr expand_erf(const Expr& x) {
  const Coefficients& table = coefficients(x.type());
  // Unlike erf itself, the logarithm of 1 - erf is close to a polynomial over the whole range.
  const Expr magnitude = min(abs(x), table.erf_limit);
  const Expr logarithm = magnitude * polynomial(magnitude, table.erf);
  const Reduced reduced = reduce(logarithm, FloatFormat(x.type()).bias);
  const Expr power = power_of_two(reduced.field);
  return with_sign(fma(-power, small_expm1(reduced.rough_r), 1 - power), x);
}

}  // namespace tilewright::math
