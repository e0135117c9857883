// Evaluates the expansions with the interpreter, against the C library at long double precision.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "codegen/math/expand_math.h"
#include "codegen/math/widen_halves.h"
#include "ir/printer.h"
#include "te/interpreter.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kSamples = 10000;

using Values = std::vector<double>;
using Formula = std::function<Expr(const Expr&, const Expr&)>;
using Reference = std::function<long double(long double, long double)>;

Expr lowered(const Expr& value) {
  return Rewriter(expand_math)(
      Rewriter([](const Expr& node) { return widen_halves(node); })(value));
}
Expr as_written(const Expr& value) { return value; }

Array run(const Formula& formula, const Array& xs, const Array& ys, Expr (*pass)(const Expr&)) {
  const Tensor x = placeholder("x", xs.type(), xs.shape());
  const Tensor y = placeholder("y", ys.type(), ys.shape());
  const Tensor z =
      compute("z", x.shape(), [&](const Index& i) { return pass(formula(x(i), y(i))); });
  return interpret(collect({z}, {x, y}), {xs, ys}).front();
}

Array array_of(DType type, const Values& values) {
  return Array::of_reals(type, {std::ssize(values)}, values);
}

double rounded(DType type, long double value) {
  return type == DType::F32 ? static_cast<float>(value) : static_cast<double>(value);
}

/// In units of the last place. Infinite for a wrong NaN, infinity or sign of zero.
double error_of(DType type, double found, long double exact) {
  if (std::isnan(exact) || std::isnan(found)) {
    return std::isnan(exact) && std::isnan(found) ? 0 : kInfinity;
  }
  if (std::signbit(found) != std::signbit(exact)) return kInfinity;
  if (exact == 0 || std::isinf(rounded(type, exact))) {
    return found == rounded(type, exact) ? 0 : kInfinity;
  }
  const int exponent = std::max(std::ilogb(exact), type == DType::F32 ? -126 : -1022);
  const int fraction_bits = type == DType::F32 ? 23 : 52;
  return static_cast<double>(std::ldexp(std::abs(found - exact), fraction_bits - exponent));
}

void expect_within(double bound, DType type, const Formula& formula, const Reference& reference,
                   const Values& xs, const Values& ys) {
  const Array x = array_of(type, xs);
  const Array y = array_of(type, ys);
  const Array found = run(formula, x, y, lowered);
  double worst = 0;
  int64_t where = 0;
  for (int64_t i = 0; i < found.size(); ++i) {
    const double error =
        error_of(type, found.at(i).real(), reference(x.at(i).real(), y.at(i).real()));
    if (error > worst) std::tie(worst, where) = std::pair(error, i);
  }
  EXPECT_LE(worst, bound) << to_string(type) << " at " << to_string(x.at(where)) << ", "
                          << to_string(y.at(where)) << " gives " << to_string(found.at(where));
}

Values uniform(double low, double high, uint64_t seed) {
  std::mt19937_64 random(seed);
  Values values(kSamples);
  for (double& x : values) x = low + ((high - low) * std::ldexp(random() >> 11U, -53));
  return values;
}

/// Spread evenly over all bit patterns, and so over all exponents.
Values any_bits(DType type, uint64_t seed) {
  std::mt19937_64 random(seed);
  Values values(kSamples);
  for (double& x : values) x = Scalar::from_bits(type, random()).real();
  return values;
}

template <typename Real>
Values edges_of() {
  using Limits = std::numeric_limits<Real>;
  Values values;
  for (const Real x : std::initializer_list<Real>{
           0, Limits::denorm_min(), Limits::min(), Limits::epsilon(), 0.5, 1, 2, 3, 2.5,
           1 / Limits::epsilon(), Limits::max(), Limits::infinity(), Limits::quiet_NaN(),
           std::log(Limits::max()), std::log(Limits::min()), std::log(Limits::denorm_min())}) {
    for (const Real near : {x, std::nextafter(x, Real{0}), std::nextafter(x, Limits::infinity())}) {
      append(values, Values{near, -near});
    }
  }
  return values;
}

Values edges(DType type) { return type == DType::F32 ? edges_of<float>() : edges_of<double>(); }

struct Unary {
  Op op;
  long double (*reference)(long double);
  double bound;
};

std::ostream& operator<<(std::ostream& out, const Unary& unary) {
  return out << to_string(unary.op);
}

class UnaryMath : public testing::TestWithParam<Unary> {
 protected:
  static void expect_bound(DType type, const Values& xs) {
    expect_within(
        GetParam().bound, type,
        [](const Expr& x, const Expr&) { return operate(GetParam().op, {x}); },
        [](long double x, long double) { return GetParam().reference(x); }, xs, xs);
  }
};

TEST_P(UnaryMath, KeepsItsBoundOverTheWholeRange) {
  for (const DType type : {DType::F32, DType::F64}) {
    expect_bound(type, edges(type));
    expect_bound(type, any_bits(type, 1));
    for (const double reach : {1, 7, 110, 760}) expect_bound(type, uniform(-reach, reach, 2));
  }
}

TEST_P(UnaryMath, ExpandsToArithmeticWithoutBranches) {
  const Expr x = load(Buffer("x", DType::F32, {}), {});
  for_each_expr(expand_math(operate(GetParam().op, {x})), [](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation == nullptr) return;
    EXPECT_FALSE(is_math_function(operation->op));
    EXPECT_NE(operation->op, Op::Select);
  });
}

long double logistic(long double x) { return 1 / (1 + expl(-x)); }

// The bounds of docs/numerics.md.
INSTANTIATE_TEST_SUITE_P(Functions, UnaryMath,
                         testing::Values(Unary{Op::Exp, expl, 2.5}, Unary{Op::Expm1, expm1l, 2.5},
                                         Unary{Op::Log, logl, 1.5}, Unary{Op::Log1p, log1pl, 2},
                                         Unary{Op::Tanh, tanhl, 3}, Unary{Op::Sigmoid, logistic, 4},
                                         Unary{Op::Erf, erfl, 4}, Unary{Op::Sin, sinl, 2},
                                         Unary{Op::Cos, cosl, 2}, Unary{Op::Atan, atanl, 2},
                                         Unary{Op::Exp2, exp2l, 2}, Unary{Op::Log2, log2l, 2}),
                         testing::PrintToStringParamName());

TEST(Math, SaturatesExactly) {
  for (const DType type : {DType::F32, DType::F64}) {
    const Array xs = array_of(type, {-kInfinity, -1000, 0, 1000, kInfinity});
    const auto results = [&](Op op) {
      const auto formula = [&](const Expr& x, const Expr&) { return operate(op, {x}); };
      return run(formula, xs, xs, lowered).reals();
    };
    EXPECT_EQ(results(Op::Exp), (Values{0, 0, 1, kInfinity, kInfinity}));
    EXPECT_EQ(results(Op::Expm1), (Values{-1, -1, 0, kInfinity, kInfinity}));
    EXPECT_EQ(results(Op::Sigmoid), (Values{0, 0, 0.5, 1, 1}));
    EXPECT_EQ(results(Op::Tanh), (Values{-1, -1, 0, 1, 1}));
    EXPECT_EQ(results(Op::Erf), (Values{-1, -1, 0, 1, 1}));
  }
}

TEST(Math, ReducesAnglesThatLieCloseToQuarterTurns) {
  // These two come closest of all f32 and f64 values.
  Values xs = {std::ldexp(16367173, 72), std::ldexp(6381956970095103, 797)};
  for (int k = 1; k < 2000; ++k) xs.push_back(k * std::numbers::pi / 2);
  for (const DType type : {DType::F32, DType::F64}) {
    expect_within(
        2, type, [](const Expr& x, const Expr&) { return sin(x); },
        [](long double x, long double) { return sinl(x); }, xs, xs);
    expect_within(
        2, type, [](const Expr& x, const Expr&) { return cos(x); },
        [](long double x, long double) { return cosl(x); }, xs, xs);
  }
}

void expect_on_pairs(double bound, DType type, const Formula& formula, const Reference& reference) {
  Values xs;
  Values ys;
  for (const double x : edges(type)) {
    append(xs, Values(edges(type).size(), x));
    append(ys, edges(type));
  }
  expect_within(bound, type, formula, reference, xs, ys);
  expect_within(bound, type, formula, reference, any_bits(type, 3), any_bits(type, 4));
  expect_within(bound, type, formula, reference, uniform(-50, 50, 5), uniform(-9, 9, 6));
}

TEST(Math, PowKeepsItsBoundUpToOverflow) {
  for (const DType type : {DType::F32, DType::F64}) {
    expect_on_pairs(1.5, type, pow, powl);
    const double reach = type == DType::F32 ? 105 : 750;
    for (const Values& xs : {uniform(0.5, 2, 7), any_bits(type, 8)}) {
      Values ys = uniform(-reach, reach, 9);
      for (size_t i = 0; i < xs.size(); ++i) ys[i] /= std::log(std::abs(xs[i]));
      expect_within(1.5, type, pow, powl, xs, ys);
    }
  }
}

TEST(Math, PowWithALiteralExponentKeepsItsMeaning) {
  for (const DType type : {DType::F32, DType::F64}) {
    Values xs = uniform(-20, 20, 10);
    append(xs, edges(type));
    for (const double y : {-2.0, -1.0, -0.5, 0.0, 0.5, 0.75, 1.0, 2.0, 3.0, 4.0, 5.0}) {
      expect_within(
          2, type, [&](const Expr& x, const Expr&) { return pow(x, y); }, powl, xs,
          Values(xs.size(), y));
    }
  }
  const Expr x = load(Buffer("x", DType::F32, {}), {});
  EXPECT_EQ(expand_math(pow(x, 3)), x * x * x);
}

TEST(Math, Atan2KeepsItsBoundInEveryQuadrant) {
  for (const DType type : {DType::F32, DType::F64}) expect_on_pairs(2.5, type, atan2, atan2l);
}

TEST(Math, FmodIsExact) {
  for (const DType type : {DType::F32, DType::F64}) expect_on_pairs(0, type, fmod, fmodl);
}

class Halves : public testing::TestWithParam<DType> {
 protected:
  /// Every bit pattern, in an order that depends on the odd `stride`.
  static Array every_value(uint64_t stride) {
    Array values(GetParam(), {1 << 16});
    for (int64_t i = 0; i < values.size(); ++i) {
      values.set(i, Scalar::from_bits(GetParam(), i * stride));
    }
    return values;
  }

  static void expect_unchanged(const Formula& formula, const Array& xs, const Array& ys) {
    const Array expected = run(formula, xs, ys, as_written);
    const Array found = run(formula, xs, ys, lowered);
    for (int64_t i = 0; i < found.size(); ++i) {
      if (std::isnan(found.at(i).real()) && std::isnan(expected.at(i).real())) continue;
      ASSERT_EQ(found.at(i).bits(), expected.at(i).bits()) << to_string(xs.at(i));
    }
  }
};

TEST_P(Halves, WidenExactly) {
  const Array xs = every_value(1);
  for (const DType type : {DType::F32, DType::I32, DType::Bool, DType::F16, DType::BF16}) {
    expect_unchanged([&](const Expr& x, const Expr&) { return cast(type, x); }, xs, xs);
  }
}

TEST_P(Halves, NarrowToNearestEvenWithOneRounding) {
  const Values exact = every_value(1).reals();
  Values xs = edges(DType::F32);
  append(xs, any_bits(DType::F32, 11));
  for (size_t i = 0; i + 1 < exact.size(); i += 7) {
    const double tie = (exact[i] + exact[i + 1]) / 2;
    append(xs, Values{tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie), tie + 1});
  }
  for (const DType type : {DType::F32, DType::F64, DType::I32, DType::U8}) {
    const Array values = array_of(type, xs);
    expect_unchanged([](const Expr& x, const Expr&) { return cast(GetParam(), x); }, values,
                     values);
  }
}

TEST_P(Halves, RoundAfterEachOperation) {
  const auto formula = [](const Expr& x, const Expr& y) {
    return select(x < y, x * y + 1.5, max(sqrt(x), -y));
  };
  expect_unchanged(formula, every_value(1), every_value(40503));
}

TEST_P(Halves, AreOnlyLoadedAndBitcast) {
  const Expr x = load(Buffer("x", GetParam(), {}), {});
  const Expr value = require(x > 0, choose(x < 2, exp(x) + x, 3), "x is positive");
  for_each_expr(lowered(value), [](const Expr& part) {
    if (part.as<Load>() != nullptr || part.operands_of(Op::Bitcast) != nullptr) return;
    EXPECT_FALSE(is_half(part.type())) << to_string(part);
    const auto* operation = part.as<Operation>();
    if (operation == nullptr) return;
    EXPECT_FALSE(is_math_function(operation->op));
    for (const Expr& operand : operation->operands) EXPECT_FALSE(is_half(operand.type()));
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, Halves, testing::Values(DType::F16, DType::BF16),
                         [](const auto& tested) { return std::string(to_string(tested.param)); });

}  // namespace
}  // namespace tilewright
