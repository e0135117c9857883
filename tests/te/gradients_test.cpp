// Gradients on the interpreter. tests/driver/gradients_test.cpp runs the same ones compiled.
#include "te/autodiff/gradients.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ir/error.h"
#include "te/interpreter.h"
#include "te/ops/broadcast.h"
#include "te/ops/ops.h"
#include "tests/te/functions.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Body = std::function<Tensor(const Tensor&)>;

/// Compares each element of each gradient with a central difference of the fourth order.
testing::AssertionResult agrees_with_differences(const TestFunction& function) {
  constexpr double kStep = 1e-6;
  const TestFunction backward = function.backward();
  const std::vector<Array> found = backward.interpreted();
  const Program forward = collect(function.outputs, function.inputs);
  const auto loss_with = [&](size_t input, int64_t element, double change) {
    std::vector<Array> arguments = function.arguments;
    std::vector<double> values = arguments[input].reals();
    values[element] += change;
    arguments[input] = Array::of_reals(DType::F64, arguments[input].dims(), values);
    double loss = 0;
    size_t seed = arguments.size();
    for (const Array& output : interpret(forward, arguments)) {
      const std::vector<double> weights = backward.arguments[seed++].reals();
      loss = std::inner_product(weights.begin(), weights.end(), output.reals().begin(), loss);
    }
    return loss;
  };
  auto gradient = found.begin();
  for (size_t input = 0; input < function.inputs.size(); ++input) {
    if (!is_float(function.inputs[input].type())) continue;
    const std::vector<double> got = (gradient++)->reals();
    for (int64_t i = 0; i < function.arguments[input].size(); ++i) {
      const auto slope = [&](double step) {
        return (loss_with(input, i, step) - loss_with(input, i, -step)) / (2 * step);
      };
      const double wanted = (4 * slope(kStep) - slope(2 * kStep)) / 3;
      if (std::abs(got.at(i) - wanted) <= 1e-6 * (1 + std::abs(wanted))) continue;
      return testing::AssertionFailure() << function.name << ": element " << i << " of d_x" << input
                                         << " is " << got[i] << ", not " << wanted << ", for\n"
                                         << to_string(forward) << "in\n"
                                         << to_string(collect(backward.outputs, backward.inputs));
    }
  }
  return testing::AssertionSuccess();
}

Tensor ones_like(const Tensor& x) {
  return compute("ones", make_axes(x.shape()), constant(x.type(), 1));
}

Tensor derivative(const Tensor& y, const Tensor& x) {
  return gradients({y}, {ones_like(y)}, {x})[0];
}

Tensor list(const std::vector<double>& values, DType type = DType::F64) {
  return constant_tensor("x", Array::of_reals(type, {std::ssize(values)}, values));
}

std::vector<double> values_of(const Tensor& y) { return interpret(collect({y}), {})[0].reals(); }

/// The gradient of the sum of the body's elements.
std::vector<double> gradient_at(const std::vector<double>& values, const Body& body) {
  const Tensor x = list(values);
  return values_of(derivative(body(x), x));
}

Body elementwise(const ops::UnaryFunction& function) {
  return [=](const Tensor& x) { return ops::map_elements("y", x, function); };
}

TestFunction named(const std::string& name) {
  const std::vector<TestFunction> all = operator_functions();
  return *std::ranges::find(all, name, &TestFunction::name);
}

template <typename Kind>
std::vector<Stage> stages_of_kind(const Tensor& result) {
  std::vector<Stage> stages = collect({result}).stages;
  std::erase_if(stages, [](const Stage& stage) { return stage.as<Kind>() == nullptr; });
  return stages;
}

TEST(Gradients, OfRandomFunctionsAgreeWithFiniteDifferences) {
  for (uint64_t seed = 0; seed < function_count(400); ++seed) {
    ASSERT_TRUE(agrees_with_differences(random_function(seed)));
  }
}

TEST(Gradients, OfGradientsAgreeWithFiniteDifferences) {
  for (uint64_t seed = 0; seed < function_count(60); ++seed) {
    ASSERT_TRUE(agrees_with_differences(random_function(seed).backward()));
  }
  for (const char* name : {"conv_strided", "take", "softmax", "max_pool"}) {
    EXPECT_TRUE(agrees_with_differences(named(name).backward()));
  }
}

TEST(Gradients, OfOperatorsAgreeWithFiniteDifferences) {
  for (const TestFunction& function : operator_functions()) {
    EXPECT_TRUE(agrees_with_differences(function));
  }
}

TEST(Gradients, HoldForEmptyAndTinySymbolicSizes) {
  for (const auto [n, h, w] : {std::array{0, 3, 4}, {1, 1, 1}, {2, 0, 2}, {1, 2, 0}}) {
    for (const TestFunction& function : operator_functions(n, h, w)) {
      if (collect(function.outputs).sizes().empty()) continue;
      EXPECT_TRUE(agrees_with_differences(function)) << n << " x " << h << " x " << w;
    }
  }
}

TEST(Gradients, OfAUsersReducerAgreeWithFiniteDifferences) {
  // The mean of some values, weighted by others: (weight, mean) pairs.
  const auto merge = [](const Reducer::Tuple& a, const Reducer::Tuple& b) {
    const Expr weight = a[0] + b[0];
    return Reducer::Tuple{weight, select(weight > 0, (a[0] * a[1] + b[0] * b[1]) / weight, 0)};
  };
  const Scalar zero = Scalar::from_real(DType::F64, 0);
  TestFunction function{"weighted mean"};
  const Tensor x = function.input({2, 4});
  const Tensor w = function.input({4});
  const Var r("r", 4);
  function.outputs = {compute("y", {2}, [&](const Index& i) {
    return reduce({"sum", {zero, zero}, merge, 1}, {r}, {exp(w(r)), x(i, r)});
  })};
  EXPECT_TRUE(agrees_with_differences(function));
}

TEST(Gradients, GatherUnlessTheIndexCannotBeInverted) {
  const std::vector<std::string> scattering = {"top_k", "take", "reflect", "conv_long_stride"};
  for (const TestFunction& function : operator_functions()) {
    size_t scatters = 0;
    for (const Tensor& gradient : function.backward().outputs) {
      scatters += stages_of_kind<Scatter>(gradient).size();
    }
    EXPECT_EQ(scatters, contains(scattering, function.name) ? 1 : 0) << function.name;
  }
}

TEST(Gradients, OfAConvolutionArePlainContractionsOfTheSameSize) {
  for (const int64_t stride : {1, 2}) {
    TestFunction function{"conv"};
    const Tensor x = function.input({2, 4, 8, 8});
    const Tensor y = ops::conv(x, function.input({6, 4, 3, 3}), {},
                               {.strides = {stride, stride}, .pads = {1, 1, 1, 1}});
    function.outputs = {y};
    for (const Tensor& gradient : function.backward().outputs) {
      double products = 0;
      for (const Stage& stage : stages_of_kind<Reduce>(gradient)) {
        const auto* factors = stage.as<Reduce>()->values[0].operands_of(Op::Mul);
        ASSERT_TRUE(factors && (*factors)[0].as<Load>() && (*factors)[1].as<Load>());
        products += iteration_count(stage);
      }
      EXPECT_EQ(products, iteration_count(stages_of_kind<Reduce>(y)[0])) << gradient.name();
    }
  }
}

TEST(Gradients, IgnoreTheSideNotChosen) {
  const Body root = elementwise([](const Expr& v) { return select(v > 0, sqrt(v), 2 * v); });
  EXPECT_THAT(gradient_at({-1, 0, 4}, root), ElementsAre(2, 2, 0.25));
  const Body in_two_stages = [](const Tensor& x) {
    return ops::zip_elements("y", x, ops::log(x),
                             [](const Expr& v, const Expr& u) { return select(v > 0, u * u, v); });
  };
  EXPECT_THAT(gradient_at({-1, 0, 1}, in_two_stages), ElementsAre(1, 1, 0));
}

TEST(Gradients, OfAProductCopeWithZeros) {
  const Body all = [](const Tensor& x) { return ops::reduce_prod(x, {0}, false); };
  EXPECT_THAT(gradient_at({2, 3, 4}, all), ElementsAre(12, 8, 6));
  EXPECT_THAT(gradient_at({2, 0, 4}, all), ElementsAre(0, 8, 0));
  EXPECT_THAT(gradient_at({0, 3, 0}, all), Each(0));
  const Body again = [&](const Tensor& x) { return derivative(all(x), x); };
  EXPECT_THAT(gradient_at({2, 0, 4}, again), ElementsAre(4, 6, 2));
  EXPECT_THAT(gradient_at({0, 3, 0}, again), ElementsAre(3, 0, 3));
}

TEST(Gradients, GoToOneSideOfATie) {
  EXPECT_THAT(gradient_at({1, 5, 5}, [](const Tensor& x) { return ops::reduce_max(x, {0}, true); }),
              ElementsAre(0, 1, 0));
  EXPECT_THAT(gradient_at({1, 5, 1}, [](const Tensor& x) { return ops::reduce_min(x, {0}, true); }),
              ElementsAre(1, 0, 0));
  EXPECT_THAT(gradient_at({-1, 0, 1}, ops::relu), ElementsAre(0, 0, 1));
  EXPECT_THAT(gradient_at({-1, 0, 1}, ops::abs), ElementsAre(-1, 0, 1));
}

TEST(Gradients, OfSmoothFunctionsAreRightAtZero) {
  EXPECT_THAT(gradient_at({0}, ops::softplus), ElementsAre(0.5));
  EXPECT_THAT(gradient_at({0}, ops::sinh), ElementsAre(1));
  EXPECT_THAT(gradient_at({0}, ops::asinh), ElementsAre(1));
  EXPECT_THAT(gradient_at({0}, ops::softsign), ElementsAre(1));
  EXPECT_THAT(gradient_at({0, -2}, elementwise([](const Expr& v) { return pow(v, 3); })),
              ElementsAre(0, 12));
  EXPECT_THAT(gradient_at({0}, elementwise([](const Expr& v) { return pow(v, 0); })), Each(0));
  EXPECT_THAT(gradient_at({2}, elementwise([](const Expr& v) { return pow(0, v); })), Each(0));
}

TEST(Gradients, PassThroughCastsAndSumHalvesInF32) {
  const Tensor x = list({3}, DType::F16);
  const Var r("r", 4000);  // An f16 cannot count beyond 2048.
  const Tensor y = compute("y", {r}, cast(DType::F64, x(0)) * 2);
  const Tensor d_x = derivative(y, x);
  EXPECT_EQ(d_x.type(), DType::F16);
  EXPECT_THAT(values_of(d_x), ElementsAre(8000));
}

TEST(Gradients, GrowLinearlyThroughDiamonds) {
  constexpr int kDepth = 60;
  const auto mix = [](const Expr& v) { return select(v > 0, v * 0.5, v) + v * 0.5; };
  const Tensor x = list({1});
  Tensor staged = x;
  Expr shared = x(0);
  for (int i = 0; i < kDepth; ++i) {
    staged = ops::add(elementwise(mix)(staged), staged);
    shared = mix(shared);
  }
  EXPECT_LE(collect({derivative(staged, x)}).stages.size(), 4 * kDepth);
  EXPECT_THAT(values_of(derivative(staged, x)), ElementsAre(std::ldexp(1, kDepth)));
  EXPECT_THAT(values_of(derivative(compute("y", std::vector<Var>(), shared), x)), ElementsAre(1));
}

TEST(Gradients, ReachIntermediatesAndGiveZerosToWhatIsUnused) {
  const Tensor x = list({1, 2});
  const Tensor square = ops::mul(x, x);
  const Tensor y = ops::add(ops::mul(square, square), x);
  const auto found = gradients({y}, {ones_like(y)}, {square, x, list({7, 8, 9}), y});
  EXPECT_EQ(found[1].name(), "d_x");
  EXPECT_THAT(map_each(found, values_of), ElementsAre(ElementsAre(2, 8), ElementsAre(5, 33),
                                                      ElementsAre(0, 0, 0), ElementsAre(1, 1)));
}

TEST(Gradients, KeepTheChecksOfTheForwardPass) {
  TestFunction function{"take"};
  const Tensor x = function.input({3});
  function.outputs = {ops::take(x, function.input(Array::of_integers(DType::I64, {1}, {3})), 0)};
  EXPECT_THAT([&] { return function.backward().interpreted(); },
              ThrowsMessage<UserError>(HasSubstr("out of range")));
}

TEST(Gradients, RefuseWhatHasNone) {
  const Tensor x = list({1, 2});
  const Tensor ids = placeholder("ids", DType::I32, {2});
  const auto refuses = [](const std::string& first, const std::string& second) {
    return ThrowsMessage<UserError>(AllOf(HasSubstr(first), HasSubstr(second)));
  };
  EXPECT_THAT([&] { gradients({x}, {x}, {ids}); }, refuses("'ids' is i32[2]", "floats"));
  EXPECT_THAT([&] { gradients({ids}, {ids}, {x}); }, refuses("'ids'", "leave it out"));
  EXPECT_THAT([&] { gradients({x}, {}, {x}); }, refuses("1 outputs", "0 seeds"));
  EXPECT_THAT([&] { gradients({x}, {ids}, {x}); }, refuses("the seed 'ids'", "f64"));
  EXPECT_THAT([&] { gradients({x}, {list({1})}, {x}); }, refuses("the seed", "shape [2]"));
}

}  // namespace
}  // namespace tilewright
