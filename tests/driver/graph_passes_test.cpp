// Views, merged siblings and the fusion of heavy stages: which kernels are left, and their results.

#include <gmock/gmock.h>

#include <random>

#include "te/ops/ops.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

TEST(Views, ProducersWriteStraightIntoAConcatenation) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 5, 5});
  const Tensor inner = ops::concat({model.conv(x, 16, 1), model.conv(x, 16)}, 1);
  const Tensor outer = ops::concat({inner, ops::tanh(model.conv(inner, 5, 1))}, 1);
  const Plan plan = checked_build(model.finish({model.conv(outer, 4, 1)}));
  EXPECT_THAT(plan.views.stages, SizeIs(2));
  EXPECT_THAT(plan.kernels, SizeIs(4));
}

TEST(Views, PartsThatAreNoRunOfTheWholeAreCopied) {
  const auto views = [](const Index& batch, int64_t filters, int64_t axis) {
    TestModel model;
    const Tensor x = model.input("x", {batch, 3, 5, 5});
    const Tensor joined = ops::concat({model.conv(x, filters, 1), model.conv(x, filters)}, axis);
    return checked_build(model.finish({model.conv(joined, 4, 1)})).views.stages.size();
  };
  EXPECT_EQ(views(1, 16, 1), 1);
  EXPECT_EQ(views(2, 16, 1), 0);
  EXPECT_EQ(views(1, 13, 1), 0);
  EXPECT_EQ(views(1, 16, 3), 0);
}

TEST(Views, ATensorLiesInOnlyOnePlace) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 4, 4});
  const Tensor a = model.conv(x, 16, 1);
  const Tensor b = model.conv(x, 16);
  const Plan plan = checked_build(model.finish({model.conv(ops::concat({a, b}, 1), 4, 1),
                                                model.conv(ops::concat({b, a}, 1), 4, 1),
                                                model.conv(ops::concat({a, a}, 1), 4, 1)}));
  EXPECT_THAT(plan.views.stages, SizeIs(1));
}

TEST(Views, AReshapedOutputIsWrittenInPlace) {
  TestModel model;
  const Var rows = Var::size("rows");
  const Tensor y = ops::softmax(model.input("x", {rows, 6}));
  const Graph graph = model.finish({ops::reshape(y, {rows, 2, 3})});
  EXPECT_THAT(checked_build(graph, {.sizes = {{rows, 5}}}).kernels, SizeIs(1));
}

TEST(Views, InputsAndOutputsNeverShareMemory) {
  TestModel model;
  const Tensor x = model.input("x", {4, 6});
  const Tensor y = ops::softmax(x);
  const Plan plan =
      checked_build(model.finish({ops::reshape(x, {24}), y, ops::reshape(y, {24}),
                                  ops::slice(y, {{0, 1, 3}}), ops::concat({x, y}, 0)}));
  EXPECT_THAT(plan.kernels, SizeIs(5));
}

Tensor projection(TestModel& model, const Tensor& x, int64_t width) {
  const Tensor product = ops::matmul(x, model.weights({x.shape().back().value(), width}));
  return model.node("dense", ops::add(product, model.weights({width})));
}

Graph attention(const Index& length) {
  TestModel model;
  const Tensor x = model.input("x", {2, length, 5});
  const auto heads = [&](const std::vector<int64_t>& order) {
    return ops::transpose(ops::reshape(projection(model, x, 16), {2, length, 2, 8}), order);
  };
  const Tensor scores = ops::matmul(heads({0, 2, 1, 3}), heads({0, 2, 3, 1}));
  const Tensor masked = ops::add(scores, model.input("mask", {2, 1, 1, length}));
  return model.finish({ops::matmul(ops::softmax(masked), heads({0, 2, 1, 3}))});
}

TEST(Attention, IsOneKernelAfterOneForItsProjections) {
  EXPECT_THAT(stage_names(checked_build(attention(37))),
              ElementsAre(HasSubstr("merged"), HasSubstr("softmax")));
  EXPECT_THAT(checked_build(attention(37), {.config = {{"siblings", "apart"}, {"fusion", "apart"}}})
                  .kernels,
              SizeIs(6));
}

TEST(Attention, IsRightAtAnyLengthAndAtRandomPointsOfItsSpace) {
  const Var length = Var::size("length");
  for (uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    checked_build(attention(length), {.sizes = {{length, 1 + (11 * seed)}}, .seed = seed});
    checked_build(attention(19), {.seed = seed});
  }
}

TEST(Siblings, ConvolutionsOfOneImageBecomeOne) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 6, 6});
  const auto branch = [&](int64_t filters, int64_t kernel) {
    return model.conv(ops::relu(model.conv(x, filters, kernel)), 3, 1);
  };
  const Plan plan = checked_build(model.finish({branch(16, 3), branch(32, 3), branch(16, 1)}));
  EXPECT_THAT(plan.kernels, SizeIs(5));
  EXPECT_THAT(stage_names(plan), Contains(HasSubstr("merged")).Times(1));
}

TEST(HeavyFusion, APointwiseAndADepthwiseConvolutionShareAKernel) {
  TestModel model;
  const Tensor wide = ops::relu(model.conv(model.input("x", {2, 5, 13, 11}), 19, 1));
  const Graph graph = model.finish({model.conv(wide, 19, 3, 19)});
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    EXPECT_THAT(checked_build(graph, {.config = {{"fusion", "fused"}}, .seed = seed}).kernels,
                SizeIs(1));
  }
}

TEST(Groups, GetAnAxisWhereVectorsWouldStraddleThem) {
  const auto is_split = [](int64_t channels, int64_t filters) {
    TestModel model;
    const Tensor x = model.conv(model.input("x", {2, 2, 5, 4}), 3 * channels, 1);
    const Plan plan = checked_build(model.finish({ops::relu(model.conv(x, 3 * filters, 3, 3))}));
    return join(stage_names(plan)).find("groups") != std::string::npos;
  };
  EXPECT_TRUE(is_split(12, 12));
  EXPECT_TRUE(is_split(1, 3));
  EXPECT_TRUE(is_split(3, 4));
  EXPECT_FALSE(is_split(4, 4));
  EXPECT_FALSE(is_split(5, 16));
}

TEST(GraphPasses, KeepTheResultsOfRandomGraphs) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    TestModel model;
    std::vector<Tensor> tensors = {model.input("x", {1 + (seed % 2), 16, 3, 3})};
    const auto any = [&] { return tensors[random() % tensors.size()]; };
    for (int i = 0; i < 6; ++i) {
      const Tensor a = tensors.back();
      const Tensor b = any();
      const Tensor joined = model.node("join", ops::concat({a, b}, 1));
      const auto next = [&] {
        if (random() % 2 == 0) return model.random_operator(random(), a, b);
        if (random() % 2 == 0) return ops::tanh(model.conv(joined, 16, 1));
        return ops::split_evenly(joined, 2, 1)[random() % 2];
      };
      tensors.push_back(model.node("step", next()));
    }
    checked_build(model.finish({tensors.back(), any()}),
                  {.config = {{"fusion", seed % 4 < 2 ? "fused" : "apart"}}});
  }
}

}  // namespace
}  // namespace tilewright
