// Sizes that data decides, and indices that it gives, through compiled code and the interpreter.

#include <gmock/gmock.h>

#include <limits>
#include <map>

#include "driver/tilewright.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

auto refuses(const std::string& text) { return testing::ThrowsMessage<UserError>(HasSubstr(text)); }

Array list(const std::vector<int64_t>& values) {
  return Array::of_integers(DType::I64, {std::ssize(values)}, values);
}

/// 0, 1, 2 and so on.
Array counting(const std::vector<int64_t>& dims) {
  Array array(DType::F32, dims);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_integer(DType::F32, i));
  return array;
}

/// Runs the interpreter, and optimised and plain code, which must agree exactly.
class Runner {
 public:
  Runner(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs)
      : program_(collect(outputs, inputs)),
        optimized_(Pipeline(inputs, outputs).jit()),
        plain_(Pipeline(inputs, outputs).jit({.optimize = false})) {}

  std::vector<Array> operator()(const std::vector<Array>& inputs) const {
    std::vector<Array> expected = interpret(program_, inputs);
    for (const Executable* code : {&optimized_, &plain_}) {
      const std::vector<Array> found = code->run({inputs.begin(), inputs.end()});
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_EQ(found[i].dims(), expected[i].dims()) << "output " << i;
        EXPECT_TRUE(found[i].reals() == expected[i].reals()) << "output " << i;
      }
    }
    return expected;
  }

  void expect_refusal(const std::vector<Array>& inputs, const std::string& text) const {
    EXPECT_THAT([&] { interpret(program_, inputs); }, refuses(text));
    for (const Executable* code : {&optimized_, &plain_}) {
      EXPECT_THAT([&] { return code->run({inputs.begin(), inputs.end()}); }, refuses(text));
    }
  }

 private:
  Program program_;
  Executable optimized_;
  Executable plain_;
};

class DynamicSizes : public testing::Test {
 protected:
  Var n = Var::size("n");
  Tensor x = placeholder("x", DType::F32, {n});
  Tensor a = placeholder("a", DType::I64, {3});
};

struct SliceCase {
  int64_t size;
  int64_t start;
  int64_t end;
  int64_t step;
  std::vector<double> expected;
};

/// Each result is NumPy's arange(size)[start:end:step].
std::vector<SliceCase> slice_cases() {
  return {
      {7, 1, 5, 1, {1, 2, 3, 4}},
      {7, 0, 7, 3, {0, 3, 6}},
      {7, -3, kMost, 1, {4, 5, 6}},
      {7, kLeast, kMost, 2, {0, 2, 4, 6}},
      {7, 5, 1, -1, {5, 4, 3, 2}},
      {7, -1, kLeast, -1, {6, 5, 4, 3, 2, 1, 0}},
      {7, kMost, kLeast, -3, {6, 3, 0}},
      {7, kMost, -8, -2, {6, 4, 2, 0}},
      {7, -8, kLeast, -1, {}},
      {7, -7, kLeast, -1, {0}},
      {7, 3, 3, 1, {}},
      {7, 5, 2, 1, {}},
      {7, 2, 5, -1, {}},
      {7, 7, 9, 1, {}},
      {7, 6, kMost, -1, {}},
      {7, 2, kMost, kMost, {2}},
      {7, kMost, kLeast, kLeast, {6}},
      {7, kLeast, kLeast, kLeast, {}},
      {7, kMost, kMost, kMost, {}},
      {1, 0, 1, 1, {0}},
      {1, -1, kLeast, -1, {0}},
      {0, 0, kMost, 1, {}},
      {0, -1, kLeast, -1, {}},
      {20, 1, 19, 1, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18}},
      {20, 18, 0, -1, {18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1}},
  };
}

TEST_F(DynamicSizes, ASliceFollowsNumPy) {
  const auto sliced = [&](const Expr& step) {
    return ops::dynamic_slice(x, {{0, a(0), a(1), step}}, ops::EarlyStart::GivesNothing);
  };
  const Runner any_step({x, a}, {sliced(a(2))});
  std::map<int64_t, Runner> constant_steps;
  for (const auto& [size, start, end, step, expected] : slice_cases()) {
    SCOPED_TRACE(fmt::format("arange({})[{}:{}:{}]", size, start, end, step));
    const std::vector<Array> inputs = {counting({size}), list({start, end, step})};
    EXPECT_EQ(any_step(inputs)[0].reals(), expected);
    if (!constant_steps.contains(step))
      constant_steps.emplace(step, Runner({x, a}, {sliced(step)}));
    EXPECT_EQ(constant_steps.at(step)(inputs)[0].reals(), expected);
  }
  any_step.expect_refusal({counting({4}), list({0, 4, 0})}, "the step on axis 0 is 0");
  any_step.expect_refusal({counting({0}), list({0, 0, 0})}, "the step on axis 0 is 0");
}

TEST_F(DynamicSizes, OnnxKeepsTheFirstElementOfABackwardSliceThatStartsEarly) {
  const Runner run({x, a}, {ops::dynamic_slice(x, {{0, a(0), a(1), a(2)}})});
  EXPECT_THAT(run({counting({7}), list({-8, kLeast, -1})})[0].reals(), ElementsAre(0));
  EXPECT_THAT(run({counting({0}), list({-8, kLeast, -1})})[0].reals(), IsEmpty());
}

TEST_F(DynamicSizes, DataMayPickTheAxes) {
  const Tensor m = placeholder("m", DType::F32, {2, 3});
  const Runner run({m, a}, {ops::dynamic_slice(m, {{a(0), 1, kMost}, {a(1), 0, 1}})});
  EXPECT_THAT(run({counting({2, 3}), list({-1, 0, 0})})[0].reals(), ElementsAre(1, 2));
  EXPECT_THAT(run({counting({2, 3}), list({0, 1, 0})})[0].reals(), ElementsAre(3));
  run.expect_refusal({counting({2, 3}), list({1, -1, 0})}, "the axes must differ");
  run.expect_refusal({counting({2, 3}), list({2, 0, 0})}, "lie in [-2, 2)");
}

TEST_F(DynamicSizes, AFloatBoundIsRefused) {
  EXPECT_THAT([&] { ops::dynamic_slice(x, {{0, 0, 4, x(0)}}); }, refuses("must be an integer"));
  EXPECT_THAT([&] { size_from("count", x(0)); }, refuses("must be an integer"));
}

TEST_F(DynamicSizes, AWorkspaceThatGrowsDuringACallKeepsWhatItHolds) {
  const Tensor early = compute("early", {n}, [&](const Index& i) { return x(i) + 1; });
  const Var k("k", n);
  const Tensor total = compute("total", std::vector<Var>(), sum({k}, x(k)));
  const Tensor wide = compute("wide", {size_from("width", a(0))},
                              [&](const Index& i) { return total() + cast(DType::F32, i); });
  const Tensor tail = ops::dynamic_slice(wide, {{0, a(1), kMost}});
  const Runner run({x, a}, {early, tail});
  for (const int64_t width : {2, 300'000, 5}) {
    const std::vector<Array> results = run({counting({3}), list({width, -2, 0})});
    EXPECT_THAT(results[0].reals(), ElementsAre(1, 2, 3));
    EXPECT_THAT(results[1].reals(), ElementsAre(width + 1, width + 2));
  }
}

TEST_F(DynamicSizes, ASizeThatCannotBeMetLeavesTheCodeUsable) {
  const Tensor ones = ops::full({size_from("count", a(0))}, Scalar::from_real(DType::F32, 1));
  const Executable code = Pipeline({a}, {ones}).jit();
  const auto run = [&](int64_t count) { return code.run({list({count, 0, 0})})[0].reals(); };
  EXPECT_THAT([&] { run(-1); }, refuses("the size 'count' is negative"));
  EXPECT_THAT([&] { run(kMost); }, refuses("overflow 64 bits"));
  EXPECT_THAT([&] { run(int64_t{1} << 58); }, refuses("not enough memory"));
  EXPECT_THAT(run(2), ElementsAre(1, 1));
}

TEST_F(DynamicSizes, PortsAreCheckedOnceTheirSizeIsKnown) {
  const Tensor part = ops::dynamic_slice(x, {{0, a(0), a(1)}});
  const Tensor other = placeholder("other", DType::F32, part.shape());
  const Tensor y = compute("y", part.shape(), [&](const Index& i) { return part(i) + other(i); });
  const Runner run({other, x, a}, {y});
  const Array bounds = list({3, 5, 0});
  EXPECT_THAT(run({counting({2}), counting({9}), bounds})[0].reals(), ElementsAre(3, 5));
  run.expect_refusal({counting({3}), counting({9}), bounds}, "input 'other'");

  const Executable code = Pipeline({other, x, a}, {y}).jit();
  Array two = counting({2});
  Array fitting(DType::F32, {2});
  Array short_one(DType::F32, {1});
  code.run({two, counting({9}), bounds}, {fitting});
  EXPECT_THAT(fitting.reals(), ElementsAre(3, 5));
  EXPECT_THAT([&] { code.run({two, counting({9}), bounds}, {short_one}); },
              refuses("axis 0 must have the size 2"));
  EXPECT_THAT([&] { code.run({two, counting({9}), bounds}, {two}); },
              refuses("output 'y' overlaps input 'other'"));
}

TEST_F(DynamicSizes, AReductionMayDecideASize) {
  const Var k("k", n);
  const Index count = size_from("count", sum({k}, cast(DType::I64, x(k) > 2)));
  const Runner run({x}, {ops::integer_range(DType::I64, 0, count)});
  EXPECT_THAT(run({counting({6})})[0].integers(), ElementsAre(0, 1, 2));
  EXPECT_THAT(run({counting({0})})[0].integers(), IsEmpty());
}

TEST_F(DynamicSizes, AReshapeResolvesZeroAndMinusOne) {
  const Runner run({x, a}, {ops::dynamic_reshape(x, {a(0), a(1), a(2)}, /*zero_copies=*/true)});
  EXPECT_THAT(run({counting({12}), list({2, -1, 3})})[0].dims(), ElementsAre(2, 2, 3));
  EXPECT_THAT(run({counting({12}), list({0, 1, -1})})[0].dims(), ElementsAre(12, 1, 1));
  const int64_t wraps_to_12 = (int64_t{1} << 62) + 3;
  for (const Array& shape : {list({5, -1, 1}), list({-1, -1, 1}), list({-2, -6, 1}),
                             list({3, 4, 0}), list({wraps_to_12, 4, 1})}) {
    run.expect_refusal({counting({12}), shape}, "the shape does not fit f32[n]");
  }
}

TEST_F(DynamicSizes, AnExpansionBroadcastsBothWays) {
  const Tensor m = placeholder("m", DType::F32, {2, 1});
  const Runner run({m, a}, {ops::dynamic_expand(m, {a(0), a(1), a(2)})});
  EXPECT_THAT(run({counting({2, 1}), list({1, 1, 2})})[0].reals(), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(run({counting({2, 1}), list({0, 2, 3})})[0].dims(), ElementsAre(0, 2, 3));
  run.expect_refusal({counting({2, 1}), list({1, 3, 1})}, "does not broadcast");
}

TEST_F(DynamicSizes, ASymbolThatTurnsOutToBeOneIsRepeated) {
  const Tensor left = placeholder("left", DType::F32, {Var::size("i"), Var::size("j")});
  const Tensor right = placeholder("right", DType::F32, {Var::size("k"), Var::size("l")});
  const Runner run({left, right}, {ops::add(left, right)});
  EXPECT_THAT(run({counting({2, 2}), counting({1, 2})})[0].reals(), ElementsAre(0, 2, 2, 4));
  EXPECT_THAT(run({counting({2, 2}), counting({2, 1})})[0].reals(), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(run({counting({0, 37}), counting({1, 1})})[0].dims(), ElementsAre(0, 37));
  run({counting({3, 37}), counting({3, 37})});
  run.expect_refusal({counting({3, 2}), counting({2, 2})}, "[broadcast(i, k), broadcast(j, l)]");
  run.expect_refusal({counting({3, 2}), counting({3, 0})}, "[broadcast(i, k), broadcast(j, l)]");
}

TEST_F(DynamicSizes, ARangeSpansAllOfI64) {
  const Runner run({a}, {ops::dynamic_range(a(0), a(1), a(2))});
  EXPECT_THAT(run({list({10, 3, -3})})[0].integers(), ElementsAre(10, 7, 4));
  EXPECT_THAT(run({list({3, 10, -3})})[0].integers(), IsEmpty());
  EXPECT_THAT(run({list({kLeast, kMost, kMost})})[0].integers(),
              ElementsAre(kLeast, -1, kMost - 1));
  run.expect_refusal({list({0, 3, 0})}, "the step 0");
}

TEST_F(DynamicSizes, TakeChecksIndicesOnAnyAxisOfAnySize) {
  const Tensor m = placeholder("m", DType::F32, {2, n});
  const Tensor one = placeholder("one", DType::I32, {});
  const Runner run({m, a, one}, {ops::take(m, a, -1), ops::take(m, one, 0)});
  const auto scalar = [](int64_t value) { return Array::of_integers(DType::I32, {}, {value}); };
  const std::vector<Array> results = run({counting({2, 3}), list({2, -3, 2}), scalar(-1)});
  EXPECT_THAT(results[0].reals(), ElementsAre(2, 0, 2, 5, 3, 5));
  EXPECT_THAT(results[1].reals(), ElementsAre(3, 4, 5));
  for (const int64_t index : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, kLeast, kMost}) {
    run.expect_refusal({counting({2, 3}), list({0, index, 0}), scalar(0)}, "out of range");
  }
  run.expect_refusal({counting({2, 3}), list({0, 0, 0}), scalar(2)}, "out of range");
  run.expect_refusal({counting({2, 0}), list({0, 0, 0}), scalar(0)}, "out of range");
}

TEST_F(DynamicSizes, AnEmptyAxisHasNoLargestElement) {
  const Runner run({x}, {ops::arg_max(x, 0, false)});
  EXPECT_THAT(run({counting({3})})[0].integers(), ElementsAre(2));
  run.expect_refusal({counting({0})}, "the axis is empty");
}

// Positions here divide by sizes that are quotients themselves, which is hard on the prover.
TEST_F(DynamicSizes, OneConvolutionServesEveryImageSize) {
  const Tensor image = placeholder("image", DType::F32, {n, 1, Var::size("h"), Var::size("w")});
  const Tensor filters = constant_tensor("filters", counting({20, 1, 3, 3}));
  const ops::Window halving = {.strides = {2, 2}, .pads = {1, 1, 1, 1}};
  const Tensor features = ops::conv(image, filters, {}, halving);
  const Runner run({image}, {features, ops::flatten(features, 2)});
  EXPECT_THAT(run({counting({2, 1, 7, 12})})[0].dims(), ElementsAre(2, 20, 4, 6));
  EXPECT_THAT(run({counting({1, 1, 1, 1})})[0].dims(), ElementsAre(1, 20, 1, 1));
  EXPECT_THAT(run({counting({0, 1, 5, 5})})[1].dims(), ElementsAre(0, 9));
}

// The convolution runs inside the sum's loops, in tiles of its joined rows and columns.
TEST_F(DynamicSizes, AConvolutionFusesWithASumOverTheImage) {
  const Var h("h", Var::size("H"));
  const Var w("w", Var::size("W"));
  const Tensor image = placeholder("image", DType::F32, {n, 32, h.extent(), w.extent()});
  const Tensor ones = ops::full({64, 32, 1, 1}, Scalar::from_real(DType::F32, 1));
  const Tensor features = ops::relu(ops::conv(image, ones, {}, {}));
  const Tensor totals = compute("totals", {n, 64}, [&](const Index& i, const Index& c) {
    return sum({h, w}, features(i, c, h, w));
  });
  const Runner run({image}, {totals});
  EXPECT_THAT(run({counting({1, 32, 3, 5})})[0].reals(), testing::Each(479 * 480 / 2));
  EXPECT_THAT(run({counting({2, 32, 0, 5})})[0].reals(), testing::Each(0));
}

// The expected values are those of np.take_along_axis, and of m[np.arange(2), ids[:, 0]].
TEST_F(DynamicSizes, ElementsAndPointsAreTakenFromEitherEnd) {
  const Tensor m = placeholder("m", DType::F32, {n, 3});
  const Tensor ids = placeholder("ids", DType::I64, {n, 1});
  const Runner run({m, ids}, {ops::take_elements(m, ids, 1), ops::take_points(m, ids, 1),
                              ops::take_points(m, ids)});
  const std::vector<Array> results = run({counting({2, 3}), list({-1, 0}).reshaped({2, 1})});
  EXPECT_THAT(results[0].reals(), ElementsAre(2, 3));
  EXPECT_THAT(results[1].reals(), ElementsAre(2, 3));
  EXPECT_THAT(results[2].reals(), ElementsAre(3, 4, 5, 0, 1, 2));
  EXPECT_THAT(run({counting({0, 3}), list({}).reshaped({0, 1})})[2].dims(), ElementsAre(0, 3));
  run.expect_refusal({counting({2, 3}), list({2, 0}).reshaped({2, 1})}, "out of range");
}

TEST_F(DynamicSizes, EitherOfTwoSymbolsMayBeTheOneThatBroadcasts) {
  const Tensor y = placeholder("y", DType::F32, {Var::size("m")});
  const Tensor total = ops::add(x, y);
  const Tensor length =
      compute("length", {1}, [&](const Index&) { return Expr(total.shape()[0]); });
  const Runner run({x, y}, {total, length, ops::expand(x, y.shape())});
  for (const auto& [left, right] : {std::pair{1, 3}, {3, 1}}) {
    const std::vector<Array> results = run({counting({left}), counting({right})});
    EXPECT_THAT(results[0].reals(), ElementsAre(0, 1, 2));
    EXPECT_THAT(results[1].reals(), ElementsAre(3));
    EXPECT_THAT(results[2].dims(), ElementsAre(3));
  }
  EXPECT_THAT(run({counting({3}), counting({3})})[0].reals(), ElementsAre(0, 2, 4));
  EXPECT_THAT(run({counting({1}), counting({0})})[0].reals(), IsEmpty());
  run.expect_refusal({counting({2}), counting({3})}, "broadcast(");
}

TEST_F(DynamicSizes, EinsumBroadcastsTwoSymbols) {
  const Tensor y = placeholder("y", DType::F32, {Var::size("m"), 2});
  const Runner run({x, y}, {ops::einsum("...,...j->...", {x, y})});
  EXPECT_THAT(run({counting({3}), counting({1, 2})})[0].reals(), ElementsAre(0, 1, 2));
  EXPECT_THAT(run({counting({1}), counting({3, 2})})[0].reals(), ElementsAre(0, 0, 0));
  EXPECT_THAT(run({counting({2}), counting({2, 2})})[0].reals(), ElementsAre(0, 5));
}

TEST_F(DynamicSizes, SizesAreCheckedThoughNoElementIsRead) {
  const Tensor y = placeholder("y", DType::F32, {Var::size("m")});
  const Runner sum({x, y}, {ops::add(x, y)});
  sum.expect_refusal({counting({0}), counting({3})}, "broadcast(");
  sum.expect_refusal({counting({3}), counting({0})}, "broadcast(");
  Runner({x, y}, {ops::expand(x, y.shape())})
      .expect_refusal({counting({3}), counting({2})}, "does not broadcast");
  Runner({x, y}, {ops::reshape(x, y.shape())})
      .expect_refusal({counting({3}), counting({0})}, "reshape");
}

}  // namespace
}  // namespace tilewright
