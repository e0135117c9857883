// sin and cos reduce any finite argument exactly, as Payne and Hanek do, but in floats: they
// multiply by only those digits of 1 / (2 pi) that give neither whole turns nor too little to
// matter.
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "codegen/math/coefficients.h"
#include "codegen/math/float_bits.h"
#include "codegen/math/functions.h"

namespace tilewright::math {
namespace {

/// Enough for the float that lies closest to a multiple of pi / 2.
constexpr size_t kDigitsUsed = 5;
/// Products with later digits are too small to reach another quarter turn.
constexpr size_t kDigitsThatTurn = 3;
/// Smaller angles need no reduction, and would make its products denormal.
constexpr double kSmallAngle = 0.5;

/// quarters * pi / 2 + rest, up to whole turns, with |rest| <= pi / 4.
struct Angle {
  Expr quarters;
  Expr rest;
};

/// The products of `x` with the digits that matter, in turns, largest first.
std::vector<Wide> partial_turns(Expr x) {
  const int precision = FloatFormat(x.type()).precision();
  std::vector<Expr> digits = map_each(coefficients(x.type()).turn_digits,
                                      [&](double digit) { return constant(x.type(), digit); });
  // A binary search for the first such digit, which shifts the table as it goes.
  for (size_t step = std::bit_floor(digits.size() - kDigitsUsed); step > 0; step /= 2) {
    const int skipped = precision * static_cast<int>(step);
    const Expr skips = x >= std::ldexp(1, skipped + precision - 1);
    x = x * choose(skips, constant(x.type(), std::ldexp(1, -skipped)), 1);
    for (size_t i = 0; i + step < digits.size(); ++i) {
      digits[i] = choose(skips, digits[i + step], digits[i]);
    }
  }
  std::vector<Wide> products;
  products.reserve(kDigitsUsed);
  for (size_t i = 0; i < kDigitsUsed; ++i) {
    products.push_back(
        exact_product(x * std::ldexp(1, -precision * static_cast<int>(i)), digits[i]));
  }
  return products;
}

Angle reduce(const Expr& magnitude) {
  const DType type = magnitude.type();
  const std::vector<Wide> products = partial_turns(max(magnitude, kSmallAngle));
  Expr quarters = constant(type, 0);
  Wide turns{quarters, quarters};
  for (size_t i = 0; i < products.size(); ++i) {
    for (const Expr& part : {products[i].high, products[i].low}) {
      if (i >= kDigitsThatTurn) {
        turns = turns + part;
        continue;
      }
      // Quarters leave at once: a sum that cancels must be small before the small parts arrive.
      turns = turns + (part - round(part));
      const Expr more = round(turns.high * 4);
      turns.high = fma(more, -0.25, turns.high);
      quarters = quarters + more;
    }
  }
  const Wide rest = turns * wide_constant(type, coefficients(type).two_pi);
  return {quarters, choose(magnitude < kSmallAngle, magnitude, rest.high + rest.low)};
}

/// sin(magnitude + phase * pi / 2)
Expr shifted_sin(const Expr& magnitude, int phase) {
  const Coefficients& table = coefficients(magnitude.type());
  const auto [quarters, r] = reduce(magnitude);
  const Expr z = r * r;
  const Expr sine = fma(r * z, polynomial(z, table.sin), r);
  const Expr cosine = fma(z, polynomial(z, table.cos), 1);
  const Expr quadrant = bits_of(quarters + (FloatFormat(r.type()).rounder() + phase));
  const Expr value = choose(equal(quadrant & 1, 0), sine, cosine);
  return choose(equal(quadrant & 2, 0), value, -value);
}

/// The angle whose tangent is `t`, which is at most 1, or whose cotangent that is if it `is_steep`.
Expr first_quadrant(const Expr& is_steep, const Expr& t) {
  const Expr z = t * t;
  const Expr angle = fma(t * z, polynomial(z, coefficients(t.type()).atan), t);
  return choose(is_steep, (std::numbers::pi / 2) - angle, angle);
}

}  // namespace

Expr expand_sin(const Expr& x) { return times_sign(shifted_sin(abs(x), 0), x); }

Expr expand_cos(const Expr& x) { return shifted_sin(abs(x), 1); }

Expr expand_atan(const Expr& x) {
  const Expr is_steep = abs(x) > 1;
  return with_sign(first_quadrant(is_steep, choose(is_steep, 1 / abs(x), abs(x))), x);
}

Expr expand_atan2(const Expr& y, const Expr& x) {
  const Expr is_steep = abs(y) > abs(x);
  const Expr ratio = choose(is_steep, abs(x), abs(y)) / choose(is_steep, abs(y), abs(x));
  // Two zeros and two infinities have no quotient.
  const Expr on_diagonal = choose(equal(x, 0), constant(x.type(), 0), 1);
  const Expr angle = first_quadrant(is_steep, choose(equal(abs(x), abs(y)), on_diagonal, ratio));
  return with_sign(choose(bits_of(x) < 0, std::numbers::pi - angle, angle), y);
}

}  // namespace tilewright::math
