// Reductions and scans with several results, from their definition to compiled code.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "api/tilewright.h"

namespace tilewright {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

/// The largest value, and the sum of exponentials relative to it, in one pass.
Reducer running_softmax() {
  const auto combine = [](const Reducer::Tuple& a, const Reducer::Tuple& b) {
    const Expr top = max(a[0], b[0]);
    return Reducer::Tuple{top, (a[1] * exp(a[0] - top)) + (b[1] * exp(b[0] - top))};
  };
  return {
      "softmax", {Scalar::from_real(DType::F32, -1e30), Scalar::from_real(DType::F32, 0)}, combine};
}

class TupleReduction : public testing::Test {
 protected:
  static constexpr int64_t kRows = 5;
  static constexpr int64_t kLength = 67;

  TupleReduction() {
    for (int64_t row = 0; row < kRows; ++row) {
      const std::vector<double> all = data.reals();
      const auto values = std::span(all).subspan(row * kLength, kLength);
      tops.push_back(std::ranges::max(values));
      sums.push_back(0);
      for (const double value : values) sums.back() += std::exp(value - tops.back());
    }
  }

  Array data = random_array(DType::F32, {kRows, kLength}, 1);
  std::vector<double> tops;
  std::vector<double> sums;

  Tensor x = placeholder("x", DType::F32, {kRows, kLength});
  Var i{"i", kRows};
  Var k{"k", kLength};
  std::vector<Expr> members = reduce_tuple(running_softmax(), {k}, {x(i, k), 1.0F});
  Tensor top = compute("top", {i}, members[0]);
  Tensor total = compute("total", {i}, members[1]);
};

TEST_F(TupleReduction, IsOneKernelThatStoresBothResults) {
  const Pipeline both({x}, {top, total});
  EXPECT_EQ(both.jit().summary().kernels, 1);
  for (const bool optimize : {true, false}) {
    const std::vector<Array> found = both.jit({.optimize = optimize}).run({data});
    EXPECT_EQ(found[0].reals(), tops);
    EXPECT_THAT(found[1].reals(), Pointwise(DoubleNear(1e-4), sums));
  }
}

TEST_F(TupleReduction, MayHaveAReaderBetweenItsResults) {
  const Tensor flipped = compute("flipped", {i}, top(kRows - 1 - Index(i)));
  const std::vector<Array> found = Pipeline({x}, {flipped, total}).jit().run({data});
  EXPECT_EQ(found[0].reals(), std::vector(tops.rbegin(), tops.rend()));
  EXPECT_THAT(found[1].reals(), Pointwise(DoubleNear(1e-4), sums));
}

TEST_F(TupleReduction, FusesWithAReaderOfBoth) {
  const Executable joined = Pipeline({x}, {compute("y", {i}, top(i) + log(total(i)))}).jit();
  EXPECT_EQ(joined.summary().kernels, 1);
  EXPECT_NEAR(joined.run({data})[0].at(3).real(), tops[3] + std::log(sums[3]), 1e-5);
}

TEST_F(TupleReduction, IsScheduledThroughItsFirstResult) {
  Pipeline both({x}, {top, total});
  Pipeline pasted = both;
  pasted.add_schedules(both.schedule_text());
  EXPECT_EQ(pasted.loops(), both.loops());

  both.schedule(top).stage(total).parallel("i");
  EXPECT_THAT([&] { return both.loops(); },
              ThrowsMessage<UserError>(HasSubstr("total is computed in the loops of top")));
}

class TupleScan : public testing::Test {
 protected:
  /// The running sum of x, and how often that has been positive.
  std::vector<Tensor> make_states() {
    const auto next = [&](const std::vector<Tensor>& before) {
      const Tensor sums = ops::add(before[0], x);
      return std::vector{
          sums, compute("counted", {t, j}, before[1](t, j) + cast(DType::I32, sums(t, j) > 0))};
    };
    return scan({{"sums", 0.0F}, {"counts", constant(DType::I32, 0)}}, {t, j}, 0, next);
  }

  Var steps = Var::size("steps", 4096);
  Var t{"t", steps};
  Var j{"j", 2};
  Tensor x = placeholder("x", DType::F32, {steps, 2});
  std::vector<Tensor> states = make_states();
  Array data = Array::of_reals(DType::F32, {3, 2}, {1, -1, -2, 3, 4, 1});
};

TEST_F(TupleScan, ReturnsEveryStateThatIsAskedFor) {
  for (const bool optimize : {true, false}) {
    const Executable both = Pipeline({x}, states).jit({.optimize = optimize});
    const std::vector<Array> found = both.run({data});
    EXPECT_THAT(found[0].reals(), ElementsAre(1, -1, -1, 2, 3, 3));
    EXPECT_THAT(found[1].reals(), ElementsAre(1, 0, 1, 1, 2, 2));
  }
}

TEST_F(TupleScan, KeepsTwoStepsOfAStateThatNothingReads) {
  const Pipeline counts({x}, {states[1]});
  EXPECT_THAT(counts.jit().run({data})[0].reals(), ElementsAre(1, 0, 1, 1, 2, 2));
  EXPECT_THAT(counts.loops(), HasSubstr("allocate sums_previous_next: f32[2, 2]"));
}

TEST_F(TupleScan, KeepsTwoStepsOfAStateThatIsReadOnlyAtItsEnd) {
  const Pipeline pipeline({x}, {compute("y", {j}, states[0](Index(steps) - 1, j)), states[1]});
  const Executable last = pipeline.jit();
  EXPECT_THAT(last.run({data})[0].reals(), ElementsAre(3, 3));
  EXPECT_THAT(pipeline.loops(), HasSubstr("allocate sums: f32[2, 2]"));
  EXPECT_THAT([&] { return last.run({Array(DType::F32, {0, 2})}); },
              ThrowsMessage<UserError>(HasSubstr("out of range")));

  Pipeline pasted = pipeline;
  pasted.add_schedules(pipeline.schedule_text());
  EXPECT_EQ(pasted.loops(), pipeline.loops());
}

TEST_F(TupleScan, RefusesAStepThatReturnsTooFewStates) {
  const auto first = [](const std::vector<Tensor>& before) { return std::vector{before[0]}; };
  EXPECT_THAT([&] { scan({{"a", 0.0F}, {"b", 0.0F}}, {t}, 0, first); },
              ThrowsMessage<UserError>(HasSubstr("has 2 states")));
}

}  // namespace
}  // namespace tilewright
