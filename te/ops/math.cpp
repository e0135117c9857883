#include "te/ops/math.h"

#include <numbers>

#include "te/ops/broadcast.h"

namespace tilewright::ops {
namespace {

/// Beyond this, x * x + 1 and x * x are the same number even in f64.
constexpr double kHuge = 1e9;

Tensor primitive(Op op, const Tensor& x) {
  return map_floats(std::string(to_string(op)), x,
                    [op](const Expr& v) { return operate(op, {v}); });
}

/// Extends a function of non-negative values to an odd one. With abs, its derivative at 0 would be
/// 0.
Expr odd(const Expr& x, const UnaryFunction& function) {
  const Expr magnitude = function(choose(x < 0, -x, x));
  return choose(x < 0, -magnitude, magnitude);
}

}  // namespace

Tensor reciprocal(const Tensor& x) {
  return map_floats("reciprocal", x, [](const Expr& v) { return 1 / v; });
}

Tensor sqrt(const Tensor& x) { return primitive(Op::Sqrt, x); }
Tensor floor(const Tensor& x) { return primitive(Op::Floor, x); }
Tensor ceil(const Tensor& x) { return primitive(Op::Ceil, x); }
Tensor round(const Tensor& x) { return primitive(Op::Round, x); }
Tensor exp(const Tensor& x) { return primitive(Op::Exp, x); }
Tensor log(const Tensor& x) { return primitive(Op::Log, x); }
Tensor expm1(const Tensor& x) { return primitive(Op::Expm1, x); }
Tensor log1p(const Tensor& x) { return primitive(Op::Log1p, x); }
Tensor erf(const Tensor& x) { return primitive(Op::Erf, x); }
Tensor erfc(const Tensor& x) {
  return map_floats("erfc", x, [](const Expr& v) { return 1 - tilewright::erf(v); });
}

Tensor sin(const Tensor& x) { return primitive(Op::Sin, x); }
Tensor cos(const Tensor& x) { return primitive(Op::Cos, x); }
Tensor atan(const Tensor& x) { return primitive(Op::Atan, x); }
Tensor tanh(const Tensor& x) { return primitive(Op::Tanh, x); }

Tensor tan(const Tensor& x) {
  return map_floats("tan", x, [](const Expr& v) { return sin(v) / cos(v); });
}

Tensor asin(const Tensor& x) {
  return map_floats("asin", x, [](const Expr& v) { return atan(v / sqrt((1 - v) * (1 + v))); });
}

Tensor acos(const Tensor& x) {
  return map_floats("acos", x, [](const Expr& v) { return 2 * atan(sqrt(1 - v) / sqrt(1 + v)); });
}

// These two square exp(x / 2), because exp(x) overflows a little before exp(x) / 2 does.
Tensor sinh(const Tensor& x) {
  return map_floats("sinh", x, [](const Expr& v) {
    return odd(v, [](const Expr& a) {
      const Expr t = expm1(a * 0.5);
      return t * (0.5 + 0.5 / (t + 1)) * (t + 1 + 1 / (t + 1));
    });
  });
}

Tensor cosh(const Tensor& x) {
  return map_floats("cosh", x, [](const Expr& v) {
    const Expr root = exp(abs(v) * 0.5);
    return 0.5 * root * root + 0.5 / (root * root);
  });
}

Tensor asinh(const Tensor& x) {
  return map_floats("asinh", x, [](const Expr& v) {
    return odd(v, [](const Expr& a) {
      return choose(a > kHuge, log(a) + std::numbers::ln2,
                    log1p(a + a * a / (1 + sqrt(1 + a * a))));
    });
  });
}

Tensor acosh(const Tensor& x) {
  return map_floats("acosh", x, [](const Expr& v) {
    return choose(v > kHuge, log(v) + std::numbers::ln2, log1p(v - 1 + sqrt(v - 1) * sqrt(v + 1)));
  });
}

Tensor atanh(const Tensor& x) {
  return map_floats("atanh", x, [](const Expr& v) { return 0.5 * (log1p(v) - log1p(-v)); });
}

}  // namespace tilewright::ops
