// The numbers behind the math functions, each exact in the type that it is for.
#pragma once

#include <vector>

#include "ir/dtype.h"

namespace tilewright::math {

/// A constant at twice the precision of its type: high + low.
struct WideConstant {
  double high;
  double low;
};

struct Coefficients {
  /// From here on, erf rounds to 1.
  double erf_limit;

  WideConstant ln2;
  WideConstant two_thirds;
  WideConstant two_pi;

  // Polynomials p, lowest power first. z is the square of the argument.
  std::vector<double> exp;    // exp(r) = 1 + r p(r)                   for |r| <= log(2) / 2
  std::vector<double> expm1;  // exp(r) - 1 = r + z p(r)               likewise
  std::vector<double> log;    // 2 atanh(s) = s (2 + 2z/3 + z^2 p(z)) for |s| <= 3 - sqrt(8)
  std::vector<double> erf;    // 1 - erf(x) = exp(x p(x))              for 0 <= x <= erf_limit
  std::vector<double> sin;    // sin(r) = r (1 + z p(z))               for |r| <= pi / 4
  std::vector<double> cos;    // cos(r) = 1 + z p(z)                   likewise
  std::vector<double> atan;   // atan(x) = x (1 + z p(z))              for |x| <= 1

  /// 1 / (2 pi) is the sum of turn_digits[i] / 2^(i * precision).
  std::vector<double> turn_digits;
};

/// `type` is f32 or f64.
const Coefficients& coefficients(DType type);

}  // namespace tilewright::math
