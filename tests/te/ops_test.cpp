// Small cases worked out from the definitions. tests/frontends compares with an outside reference.
#include "te/ops/ops.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/interpreter.h"
#include "te/ops/random.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using testing::ThrowsMessage;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

Tensor floats(std::vector<int64_t> dims, const std::vector<double>& values) {
  return constant_tensor("floats", Array::of_reals(DType::F32, std::move(dims), values));
}

Tensor integers(const std::vector<int64_t>& values) {
  return constant_tensor("integers", Array::of_integers(DType::I64, {std::ssize(values)}, values));
}

/// 1, 2, 3 and so on.
Tensor counting(const Shape& shape) {
  return ops::reshape(ops::integer_range(DType::F32, 1, element_count(shape) + 1), shape);
}

Tensor input(Shape shape) { return placeholder("x", DType::F32, std::move(shape)); }

TEST(Threefry, GivesThePublishedAnswers) {
  const auto words = [](uint64_t a, uint64_t b) {
    return ops::RandomWords{Scalar::from_bits(DType::U32, a), Scalar::from_bits(DType::U32, b)};
  };
  const auto answer = [](const ops::RandomWords& key, const ops::RandomWords& counter) {
    return interpret(collect({ops::random_key(key, counter)}), {}).at(0).integers();
  };
  EXPECT_THAT(answer(words(0, 0), words(0, 0)), ElementsAre(0x6b200159, 0x99ba4efe));
  EXPECT_THAT(answer(words(0x13198a2e, 0x03707344), words(0x243f6a88, 0x85a308d3)),
              ElementsAre(0xc4923a9c, 0x483df7a0));
}

std::vector<double> values(const Tensor& tensor) {
  return interpret(collect({tensor}), {}).front().reals();
}

std::string listing(const Tensor& tensor) { return to_string(collect({tensor})); }

auto near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-4), expected); }
auto refused(const std::string& text) { return ThrowsMessage<UserError>(HasSubstr(text)); }

TEST(Conv, HasTheStagesThatSchedulesRelyOn) {
  const Tensor y = ops::conv(input({2, 3, 8, 8}), placeholder("k", DType::F32, {4, 3, 3, 3}),
                             placeholder("b", DType::F32, {4}), {.pads = {1, 1, 1, 1}});
  EXPECT_THAT(listing(y),
              AllOf(HasSubstr("let padded[n: 2, c: 3, h: 10, w: 10] = select("),
                    HasSubstr("let conv[n: 2, c: 4, h: 8, w: 8] = sum[rc: 3, rh: 3, rw: 3]("
                              "padded[n, rc, h + rh, w + rw] * k[c, rc, rh, rw])"),
                    HasSubstr("biased[n: 2, c: 4, h: 8, w: 8] = conv[n, c, h, w] + b[c]")));
}

TEST(Conv, ReadsItsOwnChannelWhenDepthwise) {
  const Tensor y = ops::conv(input({2, 4, 8}), placeholder("k", DType::F32, {4, 1, 3}), {}, {}, 4);
  EXPECT_THAT(listing(y), AllOf(HasSubstr("x[n, c, w + rw]"), Not(HasSubstr("padded"))));
}

TEST(Conv, AppliesGroupsDilationAndAnUnevenSamePad) {
  const Tensor x = counting({1, 2, 4});
  const Tensor weights = floats({2, 1, 2}, {1, 10, 1, -1});
  EXPECT_THAT(values(ops::conv(x, weights, {}, {.dilations = {2}}, 2)),
              ElementsAre(31, 42, -2, -2));
  EXPECT_THAT(values(ops::conv(x, weights, {}, {.auto_pad = ops::AutoPad::SameLower}, 2)),
              ElementsAre(10, 21, 32, 43, -5, -1, -1, -1));
}

TEST(Conv, RefusesOperandsThatDoNotFit) {
  const Tensor x = input({1, 4, 5, 5});
  const Tensor k = input({6, 4, 3, 3});
  EXPECT_THAT([&] { ops::conv(x, input({6, 7, 3, 3})); }, refused("has 4 channels"));
  EXPECT_THAT([&] { ops::conv(x, k, {}, {}, 4); }, refused("6 filters cannot form 4 groups"));
  EXPECT_THAT([&] { ops::conv(x, k, input({5})); }, refused("the bias must have the shape [6]"));
  EXPECT_THAT([&] { ops::conv(x, k, {}, {.strides = {0, 1}}); }, refused("strides are [0, 1]"));
  EXPECT_THAT([&] { ops::conv(x, k, {}, {.dilations = {3, 1}}); }, refused("spans 7 elements"));
}

TEST(Pool, PadsInFrontEvenIfThatLeavesTheSizeAlone) {
  const ops::Window window{.strides = {2}, .pads = {1, 0}, .dilations = {2}};
  EXPECT_THAT(values(ops::max_pool(counting({1, 1, 5}), {2}, window)), ElementsAre(2, 4));
}

TEST(Pool, NeverCountsTheOverhangOfCeilMode) {
  const ops::Window window{.strides = {2}, .pads = {1, 0}, .ceil_mode = true};
  const Tensor x = counting({1, 1, 5});
  EXPECT_THAT(values(ops::average_pool(x, {3}, window)), ElementsAre(1.5, 3, 4.5));
  EXPECT_THAT(values(ops::average_pool(x, {3}, window, true)), ElementsAre(1, 3, 4.5));
}

TEST(Pool, NeverPointsAtPadding) {
  const Tensor x = floats({1, 1, 3}, {-kInf, -kInf, 0});
  EXPECT_THAT(values(ops::max_pool_positions(x, {2}, {.pads = {1, 1}})), ElementsAre(0, 0, 2, 2));
}

TEST(Matmul, FollowsNumpy) {
  EXPECT_THAT(values(ops::matmul(counting({2}), counting({2, 2, 1}))), ElementsAre(5, 11));
  EXPECT_EQ(to_string(ops::matmul(input({5, 1, 2, 3}), input({4, 3, 6})).shape()), "[5, 4, 2, 6]");
  EXPECT_EQ(ops::matmul(input({3}), input({3})).rank(), 0);
  EXPECT_THAT([] { ops::matmul(input({2, 3}), input({4, 2})); }, refused("sizes 3 and 4"));
}

TEST(Gemm, TransposesAndScales) {
  const ops::GemmOptions options{.alpha = 2, .beta = 10, .transpose_a = true};
  EXPECT_THAT(values(ops::gemm(counting({2, 2}), counting({2, 1}), floats({}, {1}), options)),
              ElementsAre(24, 30));
}

TEST(Normalization, UsesTheRightSets) {
  const Tensor x = floats({1, 4, 1}, {1000, 1002, 5, 1});
  const Tensor ones = floats({4}, {1, 1, 1, 1});
  EXPECT_THAT(values(ops::group_norm(x, ones, counting({4}), 2)), near({0, 3, 4, 3}));
  EXPECT_THAT(values(ops::instance_norm(x, ones, counting({4}))), near({1, 2, 3, 4}));
  EXPECT_THAT(values(ops::layer_norm(counting({2, 2}), counting({2}), {}).result),
              near({-1, 2, -1, 2}));
  EXPECT_THAT(values(ops::batch_norm(x, counting({4}), ones, ones, ones, 3)),
              near({500.5, 1002, 7, 1}));
  EXPECT_THAT(values(ops::lrn(counting({1, 3}), 2, 2, 1, 0)), near({0.2, 2.0 / 13, 1.0 / 3}));
}

TEST(Softmax, SurvivesHugeValuesAndMasks) {
  const Tensor x = floats({3}, {1e30, 1e30, -kInf});
  EXPECT_THAT(values(ops::softmax(x)), ElementsAre(0.5, 0.5, 0));
  EXPECT_THAT(values(ops::hardmax(x)), ElementsAre(1, 0, 0));
  EXPECT_NEAR(values(ops::log_softmax(x))[0], -std::log(2), 1e-6);
}

TEST(Reduction, HandlesEmptySetsAndEmptyLists) {
  EXPECT_THAT(values(ops::reduce_max(floats({1, 0}, {}), {1}, false)), ElementsAre(-kInf));
  EXPECT_THAT(values(ops::reduce_sum_square(counting({2}), {}, true)), ElementsAre(1, 4));
  EXPECT_THAT(values(ops::reduce_log_sum_exp(floats({2, 2}, {-kInf, -kInf, 500, 0}), {1}, false)),
              ElementsAre(-kInf, 500));
  EXPECT_THAT([] { ops::reduce_sum(input({2, 2}), {1, -1}, true); }, refused("axis 1 twice"));
  EXPECT_THAT([] { ops::arg_max(input({2}), 1, true); }, refused("no axis 1"));
}

TEST(Reduction, AveragesHalvesWithoutOverflow) {
  const Tensor x = ops::full({100}, Scalar::from_real(DType::F16, 60000));
  EXPECT_THAT(values(ops::reduce_mean(x, {0}, false)), ElementsAre(60000));
}

TEST(Elementwise, DividesIntegersAsOnnxDoes) {
  const Tensor a = integers({7, -7, 7, -7, 7});
  const Tensor b = integers({2, 2, -2, -2, 0});
  EXPECT_THAT(values(ops::div(a, b)), ElementsAre(3, -3, -3, 3, 0));
  EXPECT_THAT(values(ops::mod(a, b)), ElementsAre(1, 1, -1, -1, 0));
  EXPECT_THAT(values(ops::fmod(a, b)), ElementsAre(1, -1, 1, -1, 0));
}

TEST(Elementwise, RaisesIntegersExactly) {
  const Tensor y = ops::pow(integers({3, -1, 2, -1}), integers({39, 1001, -1, -2}));
  EXPECT_THAT(interpret(collect({y}), {}).front().integers(),
              ElementsAre(4052555153018976267, -1, 0, 1));
}

TEST(Elementwise, RefusesShapesAndTypesThatDoNotMatch) {
  EXPECT_THAT([] { ops::add(input({2, 3}), input({2})); }, refused("[2, 3] and [2] do not"));
  EXPECT_THAT([] { ops::add(input({1}), integers({1})); }, refused("must hold f32, not i64[1]"));
  EXPECT_THAT([] { ops::sigmoid(integers({1})); }, refused("must hold floats"));
}

TEST(Math, IsAccurateAtBothEndsOfTheRange) {
  const auto check = [](Tensor (*op)(const Tensor&), double (*exact)(double), float x) {
    EXPECT_NEAR(values(op(floats({}, {x})))[0] / exact(x), 1, 2e-6) << x;
  };
  for (const float x : {1e-20F, -0.5F, 0.9999F}) {
    check(ops::asin, std::asin, x);
    check(ops::acos, std::acos, x);
    check(ops::atanh, std::atanh, x);
  }
  for (const float x : {1e-20F, -3.0F, 89.0F}) {
    check(ops::sinh, std::sinh, x);
    check(ops::cosh, std::cosh, x);
  }
  for (const float x : {1.0001F, 7.0F, 3e38F}) {
    check(ops::asinh, std::asinh, -x);
    check(ops::acosh, std::acosh, x);
  }
  EXPECT_THAT(values(ops::softplus(floats({2}, {-200, 200}))), ElementsAre(0, 200));
}

TEST(Pad, FillsInEveryMode) {
  const auto padded = [](const std::vector<Index>& pads, ops::PadMode mode) {
    return values(ops::pad(counting({3}), pads, mode, 9));
  };
  EXPECT_THAT(padded({2, -1}, ops::PadMode::Constant), ElementsAre(9, 9, 1, 2));
  EXPECT_THAT(padded({2, 1}, ops::PadMode::Edge), ElementsAre(1, 1, 1, 2, 3, 3));
  EXPECT_THAT(padded({2, 1}, ops::PadMode::Reflect), ElementsAre(3, 2, 1, 2, 3, 2));
  EXPECT_THAT(padded({0, 5}, ops::PadMode::Reflect), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(padded({-1, 3}, ops::PadMode::Wrap), ElementsAre(2, 3, 2, 3, 2));
  EXPECT_THAT([&] { padded({-3, 1}, ops::PadMode::Edge); }, refused("no elements left"));
}

TEST(Slice, ClampsItsBounds) {
  const auto sliced = [](int64_t start, int64_t end, int64_t step) {
    return values(ops::slice(counting({5}), {{0, start, end, step}}));
  };
  EXPECT_THAT(sliced(-2, kMost, 1), ElementsAre(4, 5));
  EXPECT_THAT(sliced(kMost, -kMost - 1, -2), ElementsAre(5, 3, 1));
  EXPECT_THAT(sliced(1, 9, kMost), ElementsAre(2));
  EXPECT_THAT(sliced(3, 1, 1), ElementsAre());
  EXPECT_THAT([&] { sliced(0, 1, 0); }, refused("the step on axis 0 is 0"));
}

TEST(Concat, UndoesASplitIntoManyParts) {
  const Tensor x = counting({2, 300});
  EXPECT_EQ(values(ops::concat(ops::split_evenly(x, 150, 1), 1)), values(x));
  EXPECT_THAT([&] { ops::concat({x, input({3, 1})}, 1); }, refused("part 1"));
  EXPECT_THAT([&] { ops::split(x, {1, 2}); }, refused("add up to 2"));
}

TEST(Take, CountsFromTheEndAndChecksItsIndices) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT(values(ops::take(x, integers({-1, 0}), 1)), ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(values(ops::take(x, Index(-1))), ElementsAre(4, 5, 6));
  EXPECT_THAT([&] { values(ops::take(x, integers({-3}))); }, refused("[-2, 2)"));
  EXPECT_THAT([&] { ops::take(x, Index(2)); }, refused("but it is 2"));
  EXPECT_THAT([&] { ops::take(x, x); }, refused("must be integers"));
}

TEST(Reshape, LeavesUntouchedAxesAlone) {
  const Var n = Var::size("n");
  EXPECT_THAT(listing(ops::reshape(input({n, 6, 5}), {-1, 2, 3, 5})),
              HasSubstr("reshaped[i: n, j: 2, k: 3, l: 5] = x[i, j * 3 + k, l]"));
  EXPECT_THAT([] { ops::reshape(input({2, 3}), {4, -1}); }, refused("does not hold 6 elements"));
  EXPECT_THAT([] { ops::squeeze(input({2, 3}), {0}); }, refused("must have the shape [1, 3]"));
}

TEST(DepthToSpace, IsUndoneBySpaceToDepth) {
  const Tensor x = counting({1, 8, 1, 1});
  EXPECT_THAT(values(ops::depth_to_space(x, 2)), ElementsAre(1, 3, 5, 7, 2, 4, 6, 8));
  EXPECT_EQ(values(ops::depth_to_space(x, 2, ops::BlockOrder::ChannelMajor)), values(x));
  EXPECT_EQ(values(ops::space_to_depth(ops::depth_to_space(x, 2), 2)), values(x));
}

TEST(SymbolicSizes, NeedNoChecksInANetwork) {
  const Var batch = Var::size("batch");
  const Var side = Var::size("side");
  Tensor y = ops::conv(input({batch, 3, side, side}), input({4, 3, 3, 3}), {},
                       {.strides = {2, 2}, .auto_pad = ops::AutoPad::SameUpper});
  y = ops::max_pool(y, {3, 3}, {.strides = {2, 2}, .pads = {1, 1, 1, 1}, .ceil_mode = true});
  y = ops::concat({y, ops::slice(y, {{2, 1, kMost}})}, 2);
  y = ops::softmax(ops::flatten(ops::global_average_pool(y)));
  EXPECT_EQ(to_string(y.shape()), "[batch, 4]");
  EXPECT_THAT(listing(y), Not(HasSubstr("require")));
}

TEST(SymbolicSizes, StayShortThroughManySlices) {
  Tensor x = input({Var::size("n")});
  for (int layer = 0; layer < 30; ++layer) x = ops::slice(x, {{0, 2, kMost}});
  EXPECT_EQ(to_string(x.shape()), "[max(n - 60, 0)]");
  for (int layer = 0; layer < 30; ++layer) x = ops::slice(x, {{0, layer - 50, kMost}});
  EXPECT_EQ(to_string(x.shape()), "[min(max(n - 60, 0), 21)]");
  EXPECT_THAT(listing(x), Not(HasSubstr("require")));
}

TEST(SymbolicSizes, AreComparedAtRunTime) {
  const Tensor a = input({Var::size("m")});
  const Tensor b = input({Var::size("n")});
  const Program program = collect({ops::add(a, b)}, {a, b});
  const Array two = Array::of_reals(DType::F32, {2}, {1, 2});
  EXPECT_THAT(interpret(program, {two, two}).front().reals(), ElementsAre(2, 4));
  EXPECT_THAT([&] { interpret(program, {two, Array(DType::F32, {3})}); },
              refused("must have the shape [broadcast(m, n)], or 1 in places, not f32[m]"));
}

TEST(Pad, GivesEachAxisOneSymbolWhereDataDecidesThePads) {
  const Tensor given = placeholder("given", DType::I32, {2});
  const Tensor y =
      ops::pad(placeholder("x", DType::F32, {4}),
               {signed_size_from("before", given(0)), signed_size_from("after", given(1))});
  EXPECT_TRUE(y.shape()[0].as_var().has_value());
}

}  // namespace
}  // namespace tilewright
