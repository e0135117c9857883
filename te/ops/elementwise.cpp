#include "te/ops/elementwise.h"

#include <limits>

#include "ir/error.h"
#include "te/ops/broadcast.h"

namespace tilewright::ops {
namespace {

Tensor binary(std::string name, Op op, const Tensor& a, const Tensor& b) {
  return zip_elements(std::move(name), a, b,
                      [op](const Expr& x, const Expr& y) { return operate(op, {x, y}); });
}

Tensor unary(std::string name, Op op, const Tensor& x) {
  return map_elements(std::move(name), x, [op](const Expr& value) { return operate(op, {value}); });
}

/// Whether rounding a / b down differs from rounding it toward zero.
Expr rounds_away(const Expr& a, const Expr& b, const Expr& remainder) {
  return not_equal(a < 0, b < 0) && not_equal(remainder, 0);
}

/// By squaring, since a float holds too few digits. Past 127 the result has long overflowed unless
/// the base is 0 or +-1, and then only the exponent's parity counts.
Expr integer_power(const Expr& base, const Expr& exponent) {
  const Expr one = constant(base.type(), 1);
  const Expr count = choose(exponent < 0 || exponent > 127, (exponent & 1) + 126, exponent);
  Expr result = one;
  Expr square = base;
  for (int bit = 1; bit < 128; bit *= 2) {
    result = result * choose(not_equal(count & bit, 0), square, one);
    square = square * square;
  }
  return choose(exponent < 0 && not_equal(abs(base), one), 0, result);
}

Expr power(const Expr& base, const Expr& exponent) {
  const DType type = base.type();
  if (is_float(type)) {
    const DType working = exponent.type() == DType::F64 ? DType::F64 : working_type(type);
    return cast(type, pow(cast(working, base), cast(working, exponent)));
  }
  if (is_integer(exponent.type())) return integer_power(base, exponent);
  // A whole result that comes out a hair too small must not be truncated to the integer below.
  const Expr real = pow(cast(DType::F64, base), cast(DType::F64, exponent));
  return cast(type, real * (1 + 0x1p-50));
}

}  // namespace

Tensor bit_cast(const Tensor& x, DType type) {
  if (byte_size(type) != byte_size(x.type())) {
    refuse("the bits of {} cannot be read as {}; give a type of {} bits", type_of(x),
           to_string(type), 8 * byte_size(x.type()));
  }
  if (type == DType::Bool || x.type() == DType::Bool) return cast(x, type);
  return map_elements("bits", x, [&](const Expr& value) { return bitcast(type, value); });
}

Expr truncating_div(const Expr& a, const Expr& b) {
  if (!is_signed(a.type())) return a / b;
  return a / b + cast(a.type(), rounds_away(a, b, a % b));
}

Tensor add(const Tensor& a, const Tensor& b) { return binary("add", Op::Add, a, b); }
Tensor sub(const Tensor& a, const Tensor& b) { return binary("sub", Op::Sub, a, b); }
Tensor mul(const Tensor& a, const Tensor& b) { return binary("mul", Op::Mul, a, b); }
Tensor div(const Tensor& a, const Tensor& b) { return zip_elements("div", a, b, truncating_div); }

Tensor mod(const Tensor& a, const Tensor& b) {
  return zip_elements("mod", a, b, [](const Expr& x, const Expr& y) {
    if (!is_float(x.type())) return x % y;
    const Expr rest = fmod(x, y);
    const Expr zero = choose(y < 0, constant(x.type(), -0.0), constant(x.type(), 0));
    return choose(equal(rest, 0), zero, choose(rounds_away(x, y, rest), rest + y, rest));
  });
}

Tensor fmod(const Tensor& a, const Tensor& b) {
  return zip_elements("fmod", a, b, [](const Expr& x, const Expr& y) {
    if (is_float(x.type())) return fmod(x, y);
    const Expr rest = x % y;
    return choose(rounds_away(x, y, rest), rest - y, rest);
  });
}

Tensor pow(const Tensor& base, const Tensor& exponent) {
  if (base.type() == DType::Bool || exponent.type() == DType::Bool) {
    refuse("a power takes numbers, not {} and {}; cast them", type_of(base), type_of(exponent));
  }
  return zip_elements("pow", {base, exponent},
                      [](const std::vector<Expr>& pair) { return power(pair[0], pair[1]); });
}

Tensor min(const Tensor& a, const Tensor& b) { return binary("min", Op::Min, a, b); }
Tensor max(const Tensor& a, const Tensor& b) { return binary("max", Op::Max, a, b); }

Tensor average(const std::vector<Tensor>& operands) {
  if (operands.empty()) refuse("there is nothing to average; give one tensor or more");
  const DType type = operands.front().type();
  expect_float(operands.front(), "the first operand");
  for (const Tensor& x : operands) expect_type(x, type, "each operand, like the first,");
  return zip_elements("mean", operands, [&](const std::vector<Expr>& values) {
    Expr total = widen(values.front());
    for (size_t i = 1; i < values.size(); ++i) total = total + widen(values[i]);
    return cast(type, total / values.size());
  });
}

Tensor neg(const Tensor& x) { return unary("neg", Op::Neg, x); }
Tensor abs(const Tensor& x) { return unary("abs", Op::Abs, x); }

Tensor sign(const Tensor& x) {
  return map_elements("sign", x, [](const Expr& value) {
    const Expr one = constant(value.type(), 1);
    return choose(value > 0, one, choose(value < 0, -one, value));  // Zero and NaN stay.
  });
}

Tensor equal(const Tensor& a, const Tensor& b) { return binary("equal", Op::Equal, a, b); }
Tensor less(const Tensor& a, const Tensor& b) { return binary("less", Op::Less, a, b); }
Tensor less_equal(const Tensor& a, const Tensor& b) {
  return binary("at_most", Op::LessEqual, a, b);
}

Tensor greater(const Tensor& a, const Tensor& b) {
  return zip_elements("greater", a, b, [](const Expr& x, const Expr& y) { return x > y; });
}

Tensor greater_equal(const Tensor& a, const Tensor& b) {
  return zip_elements("at_least", a, b, [](const Expr& x, const Expr& y) { return x >= y; });
}

Tensor is_nan(const Tensor& x) {
  expect_float(x, "the input");
  return map_elements("is_nan", x, [](const Expr& value) { return is_nan(value); });
}

Tensor is_inf(const Tensor& x, bool negative, bool positive) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  expect_float(x, "the input");
  return map_elements("is_inf", x, [&](const Expr& value) {
    return (Expr(negative) && equal(value, -kInfinity)) ||
           (Expr(positive) && equal(value, kInfinity));
  });
}

Tensor bit_and(const Tensor& a, const Tensor& b) { return binary("both", Op::And, a, b); }
Tensor bit_or(const Tensor& a, const Tensor& b) { return binary("either", Op::Or, a, b); }
Tensor bit_xor(const Tensor& a, const Tensor& b) { return binary("differ", Op::Xor, a, b); }
Tensor bit_not(const Tensor& x) { return unary("inverted", Op::Not, x); }

Tensor shift_left(const Tensor& x, const Tensor& bits) {
  return binary("shifted", Op::ShiftLeft, x, bits);
}

Tensor shift_right(const Tensor& x, const Tensor& bits) {
  return binary("shifted", Op::ShiftRight, x, bits);
}

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  expect_type(condition, DType::Bool, "the condition");
  expect_type(if_false, if_true.type(), "the second choice, like the first,");
  return zip_elements("where", {condition, if_true, if_false},
                      [](const std::vector<Expr>& v) { return choose(v[0], v[1], v[2]); });
}

Tensor cast(const Tensor& x, DType type) {
  if (x.type() == type) return x;
  return map_elements("cast", x, [type](const Expr& value) { return cast(type, value); });
}

Tensor wrapping_cast(const Tensor& x, DType type) {
  if (!is_float(x.type()) || !is_integer(type)) return cast(x, type);
  const DType via = byte_size(type) < 4 || type == DType::I32 ? DType::I32 : DType::I64;
  const double limit = via == DType::I32 ? 0x1p31 : 0x1p63;
  return map_elements("cast", x, [&](const Expr& element) {
    const Expr value = widen(element);
    Expr wrapped = cast(type, choose(value < limit, cast(via, value), Scalar::lowest(via)));
    if (type != DType::U64) return wrapped;
    return choose(value >= limit, choose(value < 2 * limit, cast(type, value), 0), wrapped);
  });
}

}  // namespace tilewright::ops
