// Convolutions by Winograd's method, compiled, against the direct sum.

#include <gmock/gmock.h>

#include <cmath>

#include "driver/tilewright.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

/// How many results along each side the plan's one transformed product gives per tile, or 1.
int64_t tile_size(const Plan& plan) {
  for (const Kernel& kernel : plan.kernels) {
    for (const Stage& stage : kernel.program.stages) {
      if (stage.name().find("outputs") != std::string::npos) return stage.tensor.shape()[0].value();
    }
  }
  return 1;
}

/// Weights as small as trained ones, so that results stay near 1.
Tensor scaled_weights(TestModel& model, const std::vector<int64_t>& dims) {
  const Tensor weights = model.weights(dims);
  const auto steps =
      static_cast<double>(element_count(weights.shape()).value()) / static_cast<double>(dims[0]);
  return ops::mul(weights,
                  model.constant("scale", Array::of_reals(DType::F32, {}, {1 / std::sqrt(steps)})));
}

Graph layer(const Shape& image, const std::vector<int64_t>& kernel, const ops::Window& window) {
  TestModel model;
  const Tensor x = model.input("x", image);
  const Tensor y = ops::conv(x, scaled_weights(model, kernel), model.weights({kernel[0]}), window);
  return model.finish({ops::relu(y)});
}

const ops::Window kSame{.auto_pad = ops::AutoPad::SameUpper};

TEST(Winograd, EachTileSizeGivesTheDirectSumAtRaggedSizes) {
  const Graph graph = layer({1, 21, 23, 17}, {19, 21, 3, 3}, kSame);
  for (const int size : {1, 2, 3, 4, 6}) {
    SCOPED_TRACE(size);
    const Trial trial{.pinned = {fmt::format("conv_f{}_products", size)}};
    EXPECT_EQ(tile_size(checked_build(graph, trial)), size);
  }
}

TEST(Winograd, TakesOtherWindows) {
  EXPECT_GT(tile_size(checked_build(layer({2, 24, 61}, {24, 24, 5}, kSame))), 1);
  EXPECT_GT(tile_size(checked_build(layer({1, 16, 12, 12}, {16, 16, 5, 5}, kSame))), 1);
  EXPECT_GT(
      tile_size(checked_build(layer({1, 24, 14, 14}, {24, 24, 3, 3}, {.pads = {0, 2, 1, 0}}))), 1);
}

TEST(Winograd, TakesStridesAndDilationsButNotBothAtOnce) {
  const auto size_with = [](const Shape& image, const std::vector<int64_t>& kernel,
                            const ops::Window& window) {
    return tile_size(checked_build(layer(image, kernel, window), {.pinned = {"conv_f2_products"}}));
  };
  EXPECT_EQ(size_with({1, 9, 14, 13}, {17, 9, 3, 3}, {.strides = {2, 2}, .pads = {1, 1, 1, 1}}), 2);
  EXPECT_EQ(size_with({1, 9, 16, 15}, {8, 9, 5, 3}, {.strides = {2, 1}}), 2);
  EXPECT_EQ(size_with({1, 9, 35}, {8, 9, 5}, {.strides = {3}}), 2);
  EXPECT_EQ(size_with({1, 9, 15, 17}, {8, 9, 3, 3}, {.dilations = {2, 3}}), 2);
  EXPECT_EQ(size_with({2, 9, 101}, {8, 9, 2}, {.pads = {7, 0}, .dilations = {7}}), 2);
  EXPECT_EQ(size_with({1, 9, 61}, {8, 9, 3}, {.strides = {2}, .dilations = {2}}), 1);
}

TEST(Winograd, ServesAnyBatch) {
  const Var batch = Var::size("batch", 1);
  const Graph graph = layer({batch, 24, 11, 12}, {16, 24, 3, 3}, kSame);
  for (const int64_t count : {0, 3}) {
    EXPECT_GT(tile_size(checked_build(graph, {.sizes = {{batch, count}}})), 1);
  }
}

TEST(Winograd, ServesImagesOfAnySize) {
  const Var height = Var::size("height");
  const Var width = Var::size("width");
  const Shape image{2, 24, height, width};
  const std::vector<std::pair<int, ops::Window>> cases = {
      {4, kSame},
      {3, {}},
      {2, {.strides = {2, 2}, .pads = {1, 1, 1, 1}}},
      {2, {.pads = {2, 3, 2, 3}, .dilations = {2, 3}}}};
  for (const auto& [size, window] : cases) {
    const Graph graph = layer(image, {19, 24, 3, 3}, window);
    for (const auto& [h, w] : {std::pair(3, 3), {4, 29}, {37, 41}}) {
      SCOPED_TRACE(fmt::format("tiles of {} on {} x {}", size, h, w));
      const Trial trial{.pinned = {fmt::format("conv_f{}_products", size)},
                        .sizes = {{height, h}, {width, w}}};
      EXPECT_EQ(tile_size(checked_build(graph, trial)), size);
    }
  }
}

TEST(Winograd, LeavesSmallImagesToTheDirectSum) {
  const Var side = Var::size("side", 8);
  const Graph graph = layer({1, 96, side, side}, {96, 96, 3, 3}, kSame);
  for (const int64_t length : {1, 3, 20}) {
    const Plan plan = checked_build(graph, {.sizes = {{side, length}}});
    const auto kernel = std::ranges::find_if(
        plan.kernels, [](const Kernel& each) { return each.fallback.has_value(); });
    ASSERT_NE(kernel, plan.kernels.end());
    EXPECT_EQ(substitute(kernel->fallback.value().is_faster, {{side, length}}).is(1), length < 20);
  }
}

TEST(Winograd, IsRightAtRandomPointsOfItsSpace) {
  TestModel model;
  const Tensor x = model.input("x", {2, 20, 11, 12});
  const Tensor first = ops::relu(ops::conv(x, scaled_weights(model, {20, 20, 3, 3}), {}, kSame));
  const Tensor second = ops::conv(first, scaled_weights(model, {20, 20, 3, 3}), {}, kSame);
  const Graph graph = model.finish({ops::add(second, first)});
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    EXPECT_GT(tile_size(checked_build(graph, {.seed = seed})), 1);
  }
}

TEST(Winograd, OnOrOffItKeepsANanInItsWindow) {
  const Tensor x = placeholder("x", DType::F32, {1, 32, 24, 24});
  const Tensor w = constant_tensor("w", random_array(DType::F32, {32, 32, 3, 3}, 1));
  const Pipeline pipeline({x}, {ops::conv(x, w, {}, kSame)});
  std::vector<double> pixels = random_array(DType::F32, {1, 32, 24, 24}, 2).reals();
  pixels[(9 * 24) + 9] = NAN;
  const Array image = Array::of_reals(DType::F32, {1, 32, 24, 24}, pixels);
  const auto spoiled = [&](bool winograd) {
    const Array y = pipeline.jit({.winograd = winograd}).run({image}).front();
    return std::ranges::count_if(y.reals(), [](double value) { return std::isnan(value); });
  };
  EXPECT_EQ(spoiled(false), 32 * 3 * 3);
  EXPECT_EQ(spoiled(true), 32 * 3 * 3);
  EXPECT_THAT(pipeline.schedule_text(), testing::HasSubstr("products"));
  EXPECT_THAT(pipeline.schedule_text({.winograd = false}),
              testing::Not(testing::HasSubstr("products")));
}

}  // namespace
}  // namespace tilewright
