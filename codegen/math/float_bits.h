// Taking f32 and f64 values apart and putting them together, without branches.
#pragma once

#include <limits>
#include <span>

#include "ir/expr.h"

namespace tilewright::math {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct FloatFormat {
  explicit FloatFormat(DType type);

  /// Adding this to a much smaller value rounds it, and leaves the integer in the sum's low bits.
  /// That is faster than a cast, which has to saturate.
  [[nodiscard]] double rounder() const;
  [[nodiscard]] int precision() const { return fraction_bits + 1; }

  int fraction_bits;
  int bias;
};

/// The bit pattern as a signed integer, and the way back.
Expr bits_of(const Expr& x);
Expr from_bits(const Expr& bits);

/// `magnitude`, whose sign bit is clear, with the sign of `sign`.
Expr with_sign(const Expr& magnitude, const Expr& sign);
/// `value`, negated if the sign bit of `sign` is set.
Expr times_sign(const Expr& value, const Expr& sign);

/// 2^n for a normal result, where the low bits of the integer `field` hold n + bias.
Expr power_of_two(const Expr& field);
/// x * 2^n, also where that overflows or is denormal. The low bits of `field` hold n + 2 * bias.
Expr scale(const Expr& x, const Expr& field);

/// mantissa * 2^exponent, with an integer exponent.
struct Decomposed {
  Expr mantissa;
  Expr exponent;
};

/// Gives a positive, finite `x` a mantissa in [low, 2 * low).
Decomposed decompose(const Expr& x, double low);

/// `terms` has the lowest power first.
Expr polynomial(const Expr& x, std::span<const double> terms);

}  // namespace tilewright::math
