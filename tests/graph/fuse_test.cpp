#include <gmock/gmock.h>

#include <random>

#include "graph/fuse_stages.h"
#include "te/contraction.h"
#include "te/ops/ops.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

using testing::Each;
using testing::ElementsAre;

Tensor silu(const Tensor& x) { return ops::mul(x, ops::sigmoid(x)); }

TEST(FuseStages, GivesAResidualBlockOneKernelPerConvolution) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 4, 4});
  const Tensor main = model.conv(ops::relu(model.batch_norm(model.conv(x, 4))), 4);
  const Tensor y = ops::relu(ops::add(main, model.conv(x, 4, 1)));
  EXPECT_THAT(
      stage_names(model.checked_plan({y})),
      ElementsAre("padded conv normalized relu", "padded conv biased", "conv biased add relu"));
}

TEST(FuseStages, AddsEachTermOfARunningSumWhereItIsComputed) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 4, 4});
  Tensor total = model.conv(x, 4, 1);
  for (int i = 0; i < 2; ++i) total = model.node("sum", ops::add(total, model.conv(x, 4, 1)));
  EXPECT_THAT(stage_names(model.checked_plan({total})),
              ElementsAre("conv biased", "conv biased add", "conv biased add"));
}

TEST(OrderGroups, AddsEachLayersResultAsSoonAsItIsThere) {
  TestModel model;
  std::vector layers{model.conv(model.input("x", {1, 3, 4, 4}), 4, 1)};
  for (int i = 0; i < 3; ++i) layers.push_back(model.conv(layers.back(), 4, 1));
  Tensor total = layers[0];
  for (int i = 1; i < 4; ++i)
    total = model.node("sum", ops::add(total, model.conv(layers[i], 4, 1)));
  const std::string layer = "conv biased";
  const std::string term = "conv biased add";
  EXPECT_THAT(stage_names(model.checked_plan({total})),
              ElementsAre(layer, layer, layer, term, layer, term, term));
}

TEST(FuseStages, KeepsDiamondsInTheEpilogueAndAGateInThePrologue) {
  TestModel model;
  const Tensor x = model.node("silu", silu(model.conv(model.input("x", {1, 4, 4, 4}), 4, 3, 4)));
  const Tensor gate = ops::sigmoid(model.conv(ops::global_average_pool(x), 4, 1));
  const Plan plan = model.checked_plan({model.conv(ops::mul(x, gate), 2, 1)});
  EXPECT_THAT(stage_names(plan), ElementsAre("padded conv biased sigmoid mul", "mean_sum mean",
                                             "conv biased sigmoid", "mul conv biased"));
}

TEST(FuseStages, MakesSoftmaxAndLayerNormOneKernelEach) {
  TestModel model;
  const Tensor x = model.input("x", {2, 5, 4});
  const Tensor normal = ops::layer_norm(x, model.weights({4}), model.weights({4})).result;
  const Tensor scores = ops::softmax(ops::matmul(normal, ops::transpose(x, {0, 2, 1})));
  const auto off = [](const Knob& knob) { return knob.off; };
  EXPECT_THAT(stage_names(model.checked_plan({ops::matmul(scores, x)}, {.chooser = off})),
              ElementsAre("mean_sum mean variance_sum variance inverse normalized",
                          "transposed matmul", "max exp sum softmax", "matmul"));
}

TEST(FuseStages, JoinsProductsThatShareAnAxisWhereverItStands) {
  for (const int64_t axis : {-1, -2}) {
    TestModel model;
    const Tensor x = model.input("x", {2, 5, 5});
    const Tensor scores = ops::softmax(ops::matmul(x, x), {axis});
    const Tensor v = model.input("v", {2, 5, 5});
    const Plan plan =
        model.checked_plan({axis == -1 ? ops::matmul(scores, v) : ops::matmul(v, scores)});
    EXPECT_THAT(stage_names(plan), ElementsAre("matmul max exp sum softmax matmul"));
  }
}

TEST(FuseStages, KeepsProductsApartThatShareNoRows) {
  TestModel model;
  const Tensor x = model.input("x", {5, 5});
  const Tensor scores = ops::softmax(ops::matmul(x, x), {-2});
  EXPECT_GT(model.checked_plan({ops::matmul(scores, x)}).kernels.size(), 1);
}

TEST(FuseStages, MakesOneKernelOfAChainOfStencils) {
  TestModel model;
  const Tensor x = ops::exp(model.input("x", {1, 2, 9, 9}));
  const Tensor y = ops::max_pool(ops::max_pool(x, {1, 3}), {3, 1});
  EXPECT_THAT(stage_names(model.checked_plan({y})), ElementsAre("exp pool pool"));
}

TEST(FuseStages, DoesNotStoreAContractionThatIsOnlyReducedFurther) {
  TestModel model;
  const Tensor scores = ops::matmul(model.input("a", {5, 3}), model.input("b", {3, 4}));
  EXPECT_THAT(stage_names(model.checked_plan({ops::reduce_max(scores, {1}, false)})),
              ElementsAre("matmul max"));
}

TEST(FuseStages, DoesNotRepeatCostlyArithmetic) {
  TestModel model;
  const Tensor y = model.conv(ops::exp(model.input("x", {1, 3, 4, 4})), 4);
  EXPECT_THAT(stage_names(model.checked_plan({y})), ElementsAre("exp", "padded conv biased"));
}

TEST(FuseStages, KeepsAReshapeAwayFromTheReductionBeforeIt) {
  TestModel model;
  const Tensor y = ops::reshape(ops::softmax(model.input("x", {4, 6})), {3, 8});
  const Plan plan = model.checked_plan({y});
  EXPECT_THAT(stage_names(plan), ElementsAre("max exp sum softmax"));
  EXPECT_EQ(plan.views.stages.size(), 1);
}

TEST(FuseStages, DoesNotCloseACycleAroundAnotherKernel) {
  TestModel model;
  const Tensor first = model.conv(model.input("x", {1, 3, 4, 4}), 4, 1);
  const Tensor y = ops::add(ops::relu(first), model.conv(first, 4, 1));
  EXPECT_THAT(stage_names(model.checked_plan({y})),
              ElementsAre("conv biased", "conv biased relu add"));
}

TEST(FuseStages, SeparatesAllStagesWithoutOptimization) {
  TestModel model;
  const Tensor y = model.batch_norm(model.conv(model.input("x", {1, 3, 4, 4}), 4));
  const Plan plan = model.checked_plan({y}, {.optimize = false});
  EXPECT_THAT(stage_names(plan), ElementsAre("padded", "conv", "biased", "normalized"));
  EXPECT_THAT(result_layouts(plan), Each("plain"));
}

TEST(FuseStages, CutsALongChainIntoBoundedKernels) {
  TestModel model;
  Tensor x = ops::matmul(model.input("x", {2, 2}), model.weights({2, 2}));
  constexpr size_t kDiamonds = 5000;
  for (size_t i = 0; i < kDiamonds; ++i) x = model.node("step", ops::max(ops::neg(x), ops::abs(x)));
  const Plan plan = model.checked_plan({x});
  EXPECT_LE(plan.kernels.size(), 2 * (3 * kDiamonds / kMaxGroupStages));
  for (const Kernel& kernel : plan.kernels) {
    EXPECT_LE(std::ranges::count_if(kernel.program.stages, &Stage::is_computed), kMaxGroupStages);
  }
}

TEST(PlanKernels, KeepsTheResultsOfRandomGraphs) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    TestModel model;
    const Var batch = Var::size("batch");
    std::vector<Tensor> tensors = {model.input("x", {seed % 2 == 0 ? Index(1) : batch, 4, 3, 3})};
    const auto recent = [&] {
      return tensors[tensors.size() - 1 - (random() % std::min<size_t>(tensors.size(), 3))];
    };
    for (int i = 0; i < 14; ++i) {
      const Tensor a = recent();
      const Tensor b = recent();
      tensors.push_back(model.node("step", model.random_operator(random(), a, b)));
    }
    const Tensor tapped = tensors[random() % tensors.size()];
    const Plan plan = model.checked_plan({tensors.back(), tapped}, {}, {{batch, 2}});
    for (const Kernel& kernel : plan.kernels) {
      EXPECT_LE(std::ranges::count_if(kernel.program.stages, is_contraction), 1);
    }
  }
}

TEST(FuseStages, JoinsAConvolutionAndItsPoolingIfThatIsDecided) {
  for (const auto& [option, kernels] : {std::pair{"apart", 2}, {"fused", 1}}) {
    TestModel model;
    const Tensor image = model.conv(model.input("x", {1, 3, 6, 6}), 8);
    const Tensor y = model.node("pool", ops::max_pool(image, {2, 2}, {.strides = {2, 2}}));
    const auto chooser = [&](const Knob& knob) {
      return knob.topic == "fusion" ? std::string(option) : knob.options.front();
    };
    const PassOptions options{.chooser = chooser};
    EXPECT_EQ(model.checked_plan({ops::relu(y)}, options).kernels.size(), kernels);
  }
}

}  // namespace
}  // namespace tilewright
