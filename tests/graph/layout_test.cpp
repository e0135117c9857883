#include <gmock/gmock.h>

#include "te/ops/ops.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(PlanLayouts, KeepsANetworkBlockedUpToItsClassifier) {
  TestModel model;
  const Tensor stem = ops::relu(model.conv(model.input("x", {1, 3, 6, 6}), 5));
  const Tensor pooled = model.node("pool", ops::max_pool(stem, {2, 2}, {.strides = {2, 2}}));
  const Tensor joined = ops::concat({model.conv(pooled, 3, 1), model.conv(pooled, 5, 3, 5)}, 1);
  const Tensor features = ops::flatten(ops::global_average_pool(joined));
  const Plan plan = model.checked_plan({ops::gemm(features, model.weights({8, 4}))});
  EXPECT_THAT(result_layouts(plan),
              ElementsAre("NCHW8c", "NCHW8c", "NCHW8c", "NCHW8c", "NCHW8c", "plain"));
  EXPECT_TRUE(plan.kernels[0].program.stage(plan.inputs[0].tensor).layout.is_plain());
}

TEST(PlanLayouts, TakesTheBlockFromTheTarget) {
  TestModel model;
  const Tensor y = model.conv(model.conv(model.input("x", {1, 3, 4, 4}), 4), 2);
  EXPECT_THAT(result_layouts(model.checked_plan({y}, {.target = {.core = {.vector_bytes = 64}}})),
              ElementsAre("NCHW16c", "plain"));
}

TEST(PlanLayouts, OffersOtherBlocksThatGiveTheSameResults) {
  TestModel model;
  const Tensor wide = ops::relu(model.conv(model.input("x", {1, 3, 4, 4}), 16));
  const Tensor y = model.conv(model.conv(model.conv(wide, 3), 8), 8);
  std::vector<std::string> offers;
  const auto take_last = [&](const Knob& knob) {
    if (knob.options.size() > 1) offers.push_back(knob.topic + " " + join(knob.options));
    return knob.options.back();
  };
  EXPECT_THAT(result_layouts(model.checked_plan({y}, {.chooser = take_last})),
              ElementsAre("NCHW16c", "plain", "NCHW8c", "plain"));
  EXPECT_THAT(offers, ElementsAre("block 8, 16", "block 8, 1"));
}

TEST(PlanLayouts, BlocksAConvolutionOfASingleValue) {
  TestModel model;
  const Tensor lifted = model.conv(model.input("x", {1, 1, 4, 4}), 4, 1);
  EXPECT_THAT(result_layouts(model.checked_plan({model.conv(lifted, 2)})),
              ElementsAre("NCHW8c", "plain"));
}

TEST(PlanLayouts, LeavesChannelsThatAreAlreadyLast) {
  TestModel model;
  const Tensor hidden = ops::matmul(model.input("x", {2, 3, 4}), model.weights({4, 16}));
  const Plan plan = model.checked_plan({ops::matmul(hidden, model.weights({16, 2}))});
  EXPECT_THAT(result_layouts(plan), ElementsAre("plain", "plain"));
}

TEST(PlanLayouts, LeavesAProjectionOntoSeveralAxes) {
  TestModel model;
  const Tensor x = model.input("x", {1, 5, 4});
  const Tensor weights = model.weights({4, 2, 16});
  const Var k("k", 4);
  const Tensor heads = compute("heads", {1, 5, 2, 16}, [&](const std::vector<Index>& at) {
    return sum({k}, x(at[0], at[1], k) * weights(k, at[2], at[3]));
  });
  const Plan plan = model.checked_plan({ops::matmul(heads, model.weights({16, 2}))});
  EXPECT_THAT(result_layouts(plan), Each("plain"));
}

TEST(PlanLayouts, FollowsTheChannelThroughATransposition) {
  TestModel model;
  const Tensor turned = ops::transpose(model.conv(model.input("x", {2, 3, 4, 4}), 4), {1, 0, 2, 3});
  const Plan plan = model.checked_plan({ops::relu(turned)});
  EXPECT_EQ(plan.kernels.back().program.stage(turned.buffer()).layout, Layout::blocked(4, 0, 8));
}

TEST(RestoreOutputs, WritesThreeChannelsRowMajorFromTheConvolutionItself) {
  TestModel model;
  const Plan plan =
      model.checked_plan({ops::sigmoid(model.conv(model.input("x", {1, 3, 5, 5}), 3))});
  EXPECT_THAT(stage_names(plan), ElementsAre("padded conv biased sigmoid"));
  EXPECT_THAT(result_layouts(plan), ElementsAre("plain"));
}

TEST(RestoreOutputs, CopiesAReductionInsideItsKernel) {
  TestModel model;
  const Tensor y = ops::conv(model.input("x", {1, 3, 5, 5}), model.weights({4, 3, 1, 1}));
  const Plan plan = model.checked_plan({y});
  EXPECT_THAT(stage_names(plan), ElementsAre("conv out"));
  EXPECT_FALSE(plan.kernels[0].program.stage(y.buffer()).layout.is_plain());
}

TEST(RestoreOutputs, KeepsBlocksForTheOtherReadersOfAnOutput) {
  TestModel model;
  const Tensor tapped = model.conv(model.input("x", {1, 3, 4, 4}), 4);
  const Plan plan = model.checked_plan({tapped, model.conv(tapped, 4)});
  EXPECT_THAT(result_layouts(plan), ElementsAre("NCHW8c", "plain", "plain"));
}

TEST(RestoreOutputs, GivesInputsConstantsAndRepeatsATensorOfTheirOwn) {
  for (const bool optimize : {false, true}) {
    TestModel model;
    const Tensor x = model.input("x", {3});
    const Tensor y = ops::relu(x);
    const Plan plan = model.checked_plan(
        {x, model.weights({2}), y, y, model.weights({0, 2}), ops::exp(model.weights({}))},
        {.optimize = optimize});
    EXPECT_EQ(plan.kernels.size(), 6);
    EXPECT_THAT(result_layouts(plan), Each("plain"));
  }
}

}  // namespace
}  // namespace tilewright
