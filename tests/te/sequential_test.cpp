// Scans and sorts on the interpreter. tests/schedules compiles them.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "ir/error.h"
#include "te/interpreter.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor floats(std::vector<int64_t> dims, const std::vector<double>& values) {
  return constant_tensor("floats", Array::of_reals(DType::F32, std::move(dims), values));
}

std::vector<double> values(const Tensor& tensor) {
  return interpret(collect({tensor}), {}).front().reals();
}

auto refused(const std::string& text) { return ThrowsMessage<UserError>(HasSubstr(text)); }

TEST(Scan, CarriesAStateOfSeveralElements) {
  const std::vector<Var> axes = make_axes({6, 2});
  const Tensor pairs = scan("pairs", axes, 0, Index(axes[1]), [](const Tensor& previous) {
    return compute("next", previous.shape(), [&](const Index& t, const Index& i) {
      return select(i < 1, previous(t, 1), previous(t, 0) + previous(t, 1));
    });
  });
  EXPECT_THAT(values(ops::take(pairs, Index(1), 1)), ElementsAre(1, 2, 3, 5, 8, 13));
}

TEST(Scan, RefusesAStepThatLooksAtOtherSteps) {
  const auto backwards = [](const Tensor& previous) {
    return compute("next", {4}, [&](const Index& t) { return previous(3 - t); });
  };
  EXPECT_THAT([&] { scan("state", make_axes({4}), 0, 0.0F, backwards); },
              refused("'next' must have the steps of 'state' on its axis 0"));
}

TEST(Scan, RefusesAStepThatChangesTheState) {
  const auto widened = [](const Tensor& previous) { return ops::cast(previous, DType::F64); };
  EXPECT_THAT([&] { scan("state", make_axes({4}), 0, 0.0F, widened); },
              refused("returns f64[4], but its state is f32[4]"));
}

TEST(Scan, RefusesAReadOfItsStepFromOutside) {
  std::optional<Tensor> leaked;
  const Tensor state = scan("state", make_axes({4}), 0, 0.0F, [&](const Tensor& previous) {
    leaked = ops::exp(previous);
    return *leaked;
  });
  EXPECT_THAT([&] { values(ops::add(state, *leaked)); }, refused("is read outside it"));
}

TEST(CumulativeSum, RunsEitherWayWithOrWithoutTheElement) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_THAT(values(ops::cumulative_sum(x, 0)), ElementsAre(1, 2, 3, 5, 7, 9));
  EXPECT_THAT(values(ops::cumulative_sum(x, -1, {true, false})), ElementsAre(0, 1, 3, 0, 4, 9));
  EXPECT_THAT(values(ops::cumulative_sum(x, 1, {false, true})), ElementsAre(6, 5, 3, 15, 11, 6));
  EXPECT_THAT(values(ops::cumulative_product(x, 1, {true, true})), ElementsAre(6, 3, 1, 30, 6, 1));
}

TEST(TopK, KeepsTiesInOrderAndRanksNanHighest) {
  const Tensor x = floats({6}, {2, 7, std::numeric_limits<double>::quiet_NaN(), 7, -1, 2});
  EXPECT_THAT(values(ops::top_k(x, 4).positions), ElementsAre(2, 1, 3, 0));
  EXPECT_THAT(values(ops::top_k(x, 6, 0, Order::Ascending).positions),
              ElementsAre(4, 0, 5, 1, 3, 2));
  EXPECT_THAT(values(ops::top_k(x, 2, 0, Order::Ascending).values), ElementsAre(-1, 2));
  EXPECT_THAT([&] { ops::top_k(x, 7); }, refused("k is 7, but must lie between 0 and 6"));
}

TEST(Rnn, StopsEachSequenceAtItsLength) {
  const Tensor lengths = constant_tensor("lengths", Array::of_integers(DType::I32, {2}, {3, 2}));
  const ops::RecurrentOperands operands{floats({3, 2, 1}, {1, 10, 2, 20, 3, 30}),
                                        floats({2, 1, 1}, {1, 1}), floats({2, 1, 1}, {2, 2}),
                                        std::nullopt, lengths};
  const std::vector<Tensor> results =
      ops::rnn(operands, {ops::Direction::Both, {ops::relu, ops::relu}});
  EXPECT_THAT(values(results[0]), ElementsAre(1, 10, 17, 50, 4, 40, 8, 20, 11, 0, 3, 0));
  EXPECT_THAT(values(results[1]), ElementsAre(11, 40, 17, 50));
}

}  // namespace
}  // namespace tilewright
