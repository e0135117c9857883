// What the operators that resample, scatter and select refuse, and the work that they avoid. Their
// results are compared with ONNX's node tests, and in tests/data/cases/operators.
#include <gmock/gmock.h>

#include "ir/error.h"
#include "te/interpreter.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor input(Shape shape, DType type = DType::F32) {
  return placeholder("x", type, std::move(shape));
}

Tensor ones(const Shape& shape) { return ops::full(shape, Scalar::from_real(DType::F32, 1)); }

Tensor integers(std::vector<int64_t> dims, const std::vector<int64_t>& values) {
  return constant_tensor("integers", Array::of_integers(DType::I64, std::move(dims), values));
}

std::vector<double> values(const Tensor& tensor) {
  return interpret(collect({tensor}), {}).front().reals();
}

auto refused(const std::string& text) { return ThrowsMessage<UserError>(HasSubstr(text)); }

TEST(ConvTranspose, MultipliesNoInsertedZeros) {
  const Tensor y = ops::conv_transpose(input({1, 8, 32, 32}), input({8, 8, 3, 3}), {},
                                       {.window = {.strides = {2, 2}}});
  const double needed = 2.0 * 8 * 8 * 3 * 3 * 32 * 32;
  EXPECT_LT(collect({y}).operation_count(), 1.2 * needed);  // The border costs a little.
}

TEST(ConvTranspose, RefusesWeightsForOtherChannels) {
  EXPECT_THAT([] { ops::conv_transpose(input({1, 3, 5}), input({4, 3, 2})); },
              refused("has 3 channels, but the weights f32[4, 3, 2] expect 4"));
}

TEST(Resize, ByAWholeFactorIsOnePlainRead) {
  const Tensor x = input({Var::size("N")});
  EXPECT_THAT(to_string(collect({ops::resize(x, {ops::scaled_axis(x, 0, 3.0)})})),
              HasSubstr("resized[i: N * 3] = x[i // 3]"));
}

TEST(Resize, RoundsIntegersAndRefusesBadScales) {
  const ops::ResizeOptions linear{ops::Interpolation::Linear, ops::Coordinates::AlignCorners};
  EXPECT_THAT(values(ops::resize(integers({2}, {0, 5}), {{0, 4}}, linear)),
              ElementsAre(0, 2, 3, 5));
  EXPECT_THAT([] { ops::scaled_axis(input({4}), 0, -1.0); }, refused("must be above 0"));
  EXPECT_THAT([] { ops::resize(input({0}), {{0, 4}}); }, refused("an empty axis"));
}

TEST(Einsum, MultipliesTheCheapestPairFirst) {
  const Tensor y = ops::einsum("ij,jk,k", {input({100, 100}), input({100, 100}), input({100})});
  EXPECT_EQ(collect({y}).operation_count(), 2 * 2 * 100 * 100);
}

TEST(Einsum, PutsCapitalsFirstInAnImplicitResult) {
  EXPECT_EQ(ops::einsum(" a B ", {input({2, 3})}).shape(), (Shape{3, 2}));
}

TEST(Einsum, RefusesEquationsThatDoNotFit) {
  const auto of = [](const char* equation) {
    return [=] { ops::einsum(equation, {input({2, 3}), input({4, 5})}); };
  };
  EXPECT_THAT(of("ij,jk"), refused("'j' has the size 3, but 4"));
  EXPECT_THAT(of("ij"), refused("lists 1 operands"));
  EXPECT_THAT(of("ijk,lm"), refused("'ijk' do not fit f32[2, 3]"));
  EXPECT_THAT(of("i..,lm"), refused("hold '.'"));
  EXPECT_THAT(of("ij,kl->iz"), refused("must name 'z' once"));
}

TEST(IndexedOperators, FailOnAnIndexOutOfRange) {
  const auto fails = [](const Tensor& tensor, const std::string& text) {
    EXPECT_THAT([&] { values(tensor); }, refused(text));
  };
  fails(ops::scatter_elements(ones({3}), integers({1}, {3}), ones({1})), "[-3, 3)");
  fails(ops::scatter_points(ones({3}), integers({1, 1}, {-4}), ones({1})), "[-3, 3)");
  fails(ops::update_cache(ones({1, 3}), ones({1, 2}), integers({1}, {2}), 1), "does not fit");
  fails(ops::reverse_sequences(ones({3, 1}), integers({1}, {4}), 0, 1), "[0, 3]");
  fails(ops::negative_log_likelihood(ones({1, 3}), integers({1}, {-4})), "a label is out of range");
  fails(ops::roi_align(ones({1, 1, 2, 2}), ones({1, 4}), integers({1}, {1}), {.samples = 1}),
        "a batch index is out of range");
}

TEST(Attention, RefusesHeadsThatCannotBeShared) {
  const Tensor keys = input({1, 2, 5, 8});
  EXPECT_THAT([&] { ops::attention({input({1, 3, 5, 8}), keys, keys}); },
              refused("3 query heads cannot share 2 key heads"));
}

TEST(Quantize, RefusesOperandsOfOtherTypes) {
  const ops::Quantization signed_zero{input({}), input({}, DType::I8)};
  EXPECT_THAT([&] { ops::dequantize(input({4}, DType::U8), signed_zero, DType::F32); },
              refused("the zero point, like the input, must hold u8"));
  EXPECT_THAT([] { ops::integer_matmul(input({2, 2}), input({2, 2})); },
              refused("must hold integers of at most 8 bits, not f32"));
}

}  // namespace
}  // namespace tilewright
