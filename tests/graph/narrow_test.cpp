// What the passes of graph/narrow make of small quantised graphs.
#include <gmock/gmock.h>

#include "te/contraction.h"
#include "te/ops/block_quantized.h"
#include "te/ops/ops.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

PassOptions with_dots(std::initializer_list<Op> dots) {
  PassOptions options;
  options.target.extensions = {"f16c"};
  for (const Op dot : dots)
    options.target.dots.push_back(&*std::ranges::find(dot_table(), dot, &DotInstruction::op));
  return options;
}

class NarrowGraph : public testing::Test {
 protected:
  Tensor scalar(DType type, double value) {
    return model.constant("scalar", Array::of_reals(type, {}, {value}));
  }
  ops::Quantization parameters(double scale, double zero, DType type = DType::U8) {
    return {scalar(DType::F32, scale), scalar(type, zero)};
  }
  Tensor real_input(const Shape& shape, DType type = DType::U8) {
    return model.node("real", ops::dequantize(model.input("x", shape, type),
                                              parameters(0.25, 3, type), DType::F32));
  }
  Tensor levels(std::vector<int64_t> dims, DType type, int64_t limit) {
    return model.constant("levels", random_array(type, std::move(dims), 1, limit));
  }
  Tensor real_weights(std::vector<int64_t> dims) {
    return model.node("weights", ops::dequantize(levels(std::move(dims), DType::I8, 128),
                                                 {scalar(DType::F32, 0x1p-7)}, DType::F32));
  }
  Tensor rounded(const Tensor& x, double scale = 0.25, double zero = 3) {
    return model.node("rounded", ops::quantize(x, parameters(scale, zero), DType::U8));
  }
  Tensor round_trip(const Tensor& x, double scale = 0.25) {
    return model.node("real", ops::dequantize(rounded(x, scale), parameters(scale, 3), DType::F32));
  }
  Tensor conv(const Tensor& x, int64_t filters) {
    return ops::conv(x, real_weights({filters, x.shape()[1].value(), 3, 3}), std::nullopt,
                     {.pads = {1, 1, 1, 1}});
  }

  TestModel model;
};

std::vector<Op> dots_of(const Plan& plan) {
  std::vector<Op> dots;
  for (const Kernel& kernel : plan.kernels) {
    for (const Stage& stage : kernel.program.stages) {
      if (const std::optional<Op> dot = analyze_contraction(stage).dot) dots.push_back(*dot);
    }
  }
  return dots;
}

int64_t constant_bytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const Kernel& kernel : plan.kernels) {
    for (const Stage& stage : kernel.program.stages) {
      if (stage.as<Constant>() != nullptr) bytes += stage.tensor.bytes().value();
    }
  }
  return bytes;
}

std::vector<DType> result_types(const Plan& plan) {
  return map_each(plan.kernels,
                  [](const Kernel& kernel) { return kernel.program.outputs.back().type(); });
}

TEST_F(NarrowGraph, AResidualBlockIsTwoKernelsOfBytes) {
  const Tensor first = round_trip(conv(real_input({1, 4, 5, 5}), 8));
  const Tensor second = round_trip(ops::relu(conv(first, 8)));
  const Plan plan =
      model.checked_plan({rounded(ops::add(first, second))}, with_dots({Op::DotU8I8}));
  EXPECT_THAT(result_types(plan), ElementsAre(DType::U8, DType::U8));
  EXPECT_THAT(dots_of(plan), ElementsAre(Op::DotU8I8, Op::DotU8I8));
  EXPECT_THAT(result_layouts(plan), ElementsAre("NHWC", "plain"));
  EXPECT_EQ(plan.views.stages.size(), 1) << "the second layer reads the first one's bytes as words";
  EXPECT_THAT(to_string(plan), Not(HasSubstr(" / ")));
}

TEST_F(NarrowGraph, OperandsGetTheSignsThatTheTargetMultiplies) {
  for (const Op dot : {Op::DotU8I8, Op::DotI8I8, Op::DotU8U8, Op::DotI16}) {
    for (const DType type : {DType::U8, DType::I8}) {
      model = {};
      const Plan plan =
          model.checked_plan({conv(real_input({1, 6, 4, 4}, type), 5)}, with_dots({dot}));
      EXPECT_THAT(dots_of(plan), ElementsAre(dot));
    }
  }
}

TEST_F(NarrowGraph, ASumThatCouldOverflowStaysInFloats) {
  const Tensor y = ops::matmul(real_input({1, 70000}), real_weights({70000, 2}));
  EXPECT_THAT(dots_of(plan_kernels(model.finish({y}), with_dots({Op::DotU8I8}))), ElementsAre());
}

TEST_F(NarrowGraph, PoolsAndConcatenationsOnlyMoveBytes) {
  const Tensor x = real_input({1, 2, 6, 6});
  const Tensor pooled = ops::max_pool(ops::concat({x, x}, 1), {3, 3}, {.pads = {1, 1, 1, 1}});
  EXPECT_THAT(to_string(model.checked_plan({rounded(pooled)})), Not(HasSubstr("f32")));
}

TEST_F(NarrowGraph, AChainOfFunctionsOfOneByteIsOneTable) {
  const Tensor x = real_input({300});
  const Plan plan = model.checked_plan({rounded(ops::mul(x, round_trip(ops::sigmoid(x), 0x1p-7)))});
  EXPECT_THAT(to_string(plan), Not(HasSubstr("f32")));
  EXPECT_EQ(constant_bytes(plan), 256);
}

TEST_F(NarrowGraph, ARoundingOfPlainFloatsKeepsItsDivision) {
  EXPECT_THAT(to_string(model.checked_plan({rounded(model.input("x", {9}), 0.1)})),
              HasSubstr("x[i] / 0.1"));
}

TEST_F(NarrowGraph, AMeanOfPixelsKeepsItsTies) {
  const Tensor x = model.input("x", {2, 9}, DType::U8);
  const Tensor mean = compute("mean", {9}, [&](const Index& i) {
    return cast(DType::U8, round((cast(DType::F32, x(0, i)) + cast(DType::F32, x(1, i)) * 5) / 6));
  });
  EXPECT_THAT(to_string(model.checked_plan({mean})), HasSubstr("/ 6.0"));
}

TEST_F(NarrowGraph, WeightsOfFourBitsTakeFourBits) {
  constexpr int64_t kSide = 256;
  for (const bool rounds_data : {false, true}) {
    model = {};
    const ops::BlockWeights weights{levels({kSide, kSide}, DType::U8, 16),
                                    model.weights({kSide, kSide / 32}), scalar(DType::U8, 8), 32};
    const Tensor y =
        ops::block_quantized_matmul(model.input("x", {1, kSide}), weights, rounds_data);
    const Plan plan = model.checked_plan({y}, with_dots({Op::DotU8I8}));
    EXPECT_EQ(constant_bytes(plan), (kSide * kSide / 2) + (kSide * kSide / 32 * 4));
    EXPECT_EQ(dots_of(plan).size(), rounds_data ? 1 : 0);
  }
}

TEST_F(NarrowGraph, WeightsOfF16StayF16AndAreWidenedOnceForManyRows) {
  for (const int64_t rows : {1, 64}) {
    model = {};
    const Tensor weights =
        ops::cast(model.constant("halves", random_array(DType::F16, {64, 48}, 1)), DType::F32);
    const Plan plan = model.checked_plan(
        {ops::matmul(model.input("x", {rows, 48}), ops::transpose(weights, {1, 0}))},
        with_dots({}));
    EXPECT_EQ(constant_bytes(plan), 64 * 48 * 2);
    EXPECT_THAT(stage_names(plan), Each(rows == 1 ? "matmul" : "matmul_weights matmul"));
  }
}

TEST_F(NarrowGraph, FloatsAreRoundedToBf16OnlyOnRequest) {
  const Graph graph =
      model.finish({ops::matmul(model.input("x", {4, 32}), model.weights({32, 8}))});
  PassOptions options = with_dots({Op::DotBf16});
  EXPECT_THAT(dots_of(plan_kernels(graph, options)), ElementsAre());
  options.bf16 = true;
  EXPECT_THAT(dots_of(plan_kernels(graph, options)), ElementsAre(Op::DotBf16));
}

}  // namespace
}  // namespace tilewright
