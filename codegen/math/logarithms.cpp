// log(x) = e * log(2) + 2 * atanh(s), where x = m * 2^e, s = (m - 1) / (m + 1) and m is near 1.
#include <numbers>
#include <optional>

#include "codegen/math/coefficients.h"
#include "codegen/math/float_bits.h"
#include "codegen/math/functions.h"

namespace tilewright::math {
namespace {

struct Reduced {
  Expr e;
  Expr m;
};

Reduced reduce(const Expr& x) {
  const auto [mantissa, exponent] = decompose(x, std::numbers::sqrt2 / 2);
  // Few processors convert vectors of 64-bit integers.
  return {cast(x.type(), cast(DType::I32, exponent)), mantissa};
}

Expr is_ordinary(const Expr& x) { return x > 0 && x < kInfinity; }

/// The logarithm of a number that is not ordinary.
Expr special_log(const Expr& x) { return choose(equal(x, 0), -kInfinity, choose(x < 0, kNan, x)); }

Expr log_near_one(const Expr& m) {
  const Coefficients& table = coefficients(m.type());
  const Expr f = m - 1;
  const Expr s = f / (m + 1);
  const Expr z = s * s;
  const Expr series = fma(z, polynomial(z, table.log), table.two_thirds.high);
  // 2 s = f - s f, and f is exact, so the rounding of s only touches the smaller term.
  return fma(s, fma(z, series, -f), f);
}

Expr ordinary_log(const Expr& x) {
  const Coefficients& table = coefficients(x.type());
  const auto [e, m] = reduce(x);
  return fma(e, table.ln2.high, fma(e, table.ln2.low, log_near_one(m)));
}

Wide wide_log(const Expr& x) {
  const DType type = x.type();
  const Coefficients& table = coefficients(type);
  const auto [e, m] = reduce(x);
  const Wide s = (m - 1) / exact_sum(m, 1);
  const Wide z = s * s;
  const Wide series =
      wide_constant(type, table.two_thirds) + z.high * polynomial(z.high, table.log);
  const Wide result = wide_constant(type, table.ln2) * e + s * (z * series + 2);
  return {choose(is_ordinary(x), result.high, special_log(x)), result.low};
}

std::optional<Expr> simple_power(const Expr& x, const Expr& y) {
  Expr square = x * x;
  if (y.is(1)) return x;
  if (y.is(2)) return square;
  if (y.is(3)) return square * x;
  if (y.is(4)) return square * square;
  if (y.is(-1)) return 1 / x;
  // pow, unlike sqrt, takes -0 to +0 and minus infinity to infinity.
  Expr root = choose(equal(x, -kInfinity), kInfinity, sqrt(x) + 0);
  if (y.is(0.5)) return root;
  if (y.is(-0.5)) return 1 / root;
  return std::nullopt;
}

}  // namespace

Expr expand_log(const Expr& x) { return choose(is_ordinary(x), ordinary_log(x), special_log(x)); }

Expr expand_log2(const Expr& x) {
  const auto [e, m] = reduce(x);
  return choose(is_ordinary(x), fma(log_near_one(m), std::numbers::log2e, e), special_log(x));
}

Expr expand_log1p(const Expr& x) {
  const Expr sum = x + 1;
  const Expr lost = x - (sum - 1);
  const Expr result = choose(is_ordinary(sum), ordinary_log(sum) + lost / sum, special_log(sum));
  return choose(equal(sum, 1), x, result);
}

Expr expand_pow(const Expr& x, const Expr& y) {
  if (const std::optional<Expr> simple = simple_power(x, y)) return *simple;
  // exp turns the absolute error of its argument into a relative one, hence the wide logarithm.
  const Expr is_one = equal(y, 0) || equal(abs(x), 1);
  const Expr magnitude = choose(is_one, 1, expand_exp(wide_log(abs(x)) * y));
  const auto is_whole = [](const Expr& value) { return equal(round(value), value); };
  const Expr is_odd = is_whole(y) && !is_whole(y * 0.5);
  const Expr is_complex = is_ordinary(-x) && !is_whole(y);
  return choose(is_complex, kNan, choose(is_odd, with_sign(magnitude, x), magnitude));
}

}  // namespace tilewright::math
