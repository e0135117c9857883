#include <gmock/gmock.h>

#include <limits>

#include "ir/error.h"
#include "te/ops/ops.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Array floats(std::vector<int64_t> dims, const std::vector<double>& values) {
  return Array::of_reals(DType::F32, std::move(dims), values);
}

TEST(FoldConstants, LeavesOnlyWhatDependsOnInputs) {
  TestModel model;
  const Tensor x = model.input("x", {2, 3});
  const Tensor table = ops::exp(ops::transpose(model.weights({3, 2}), {1, 0}));
  const Tensor four = ops::sqrt(model.constant("sixteen", floats({1}, {16})));
  const Plan plan = model.checked_plan({ops::mul(ops::add(x, table), four)});
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_EQ(to_string(plan.kernels[0].program),
            "input x: f32[2, 3]\n"
            "const exp: f32[2, 3]\n"
            "let add[i: 2, j: 3] = x[i, j] + exp[i, j]\n"
            "output mul[i: 2, j: 3] = add[i, j] * 4.0\n");
}

TEST(MergeDuplicates, ComputesAFunctionOnceAndKeepsOtherReductionsApart) {
  TestModel model;
  const Tensor x = model.input("x", {6, 40});
  const auto weighted = [&](const Tensor& factors) {
    return ops::matmul(ops::exp(factors), model.weights({40, 3}));
  };
  const Plan plan = model.checked_plan({weighted(x), weighted(x), weighted(ops::neg(x)),
                                        ops::neg(ops::reduce_max(x, {1}, false)),
                                        ops::neg(ops::reduce_min(x, {1}, false))});
  const std::string text = to_string(plan);
  size_t exponentials = 0;
  for (size_t at = text.find("= exp("); at != std::string::npos; at = text.find("= exp(", at + 1))
    ++exponentials;
  EXPECT_EQ(exponentials, 2) << text;
}

TEST(FoldConstants, HandsOnlyLargeStagesToTheEvaluator) {
  TestModel model;
  const Tensor x = model.input("x", {1, 400});
  const Tensor large = ops::transpose(ops::reshape(model.weights({160000}), {400, 400}), {1, 0});
  std::vector<std::string> evaluated;
  const auto evaluate = [&](const Program& program) {
    evaluated.push_back(program.outputs.at(0).name());
    return interpret(program, {});
  };
  model.checked_plan({ops::add(ops::matmul(x, large), ops::exp(model.weights({400})))},
                     {.evaluate_large = evaluate});
  EXPECT_THAT(evaluated, ElementsAre(large.name()));
}

TEST(FoldConstants, DoesNotStoreAHugeBroadcast) {
  TestModel model;
  const Shape shape = {1 << 20, 1 << 14};
  const Tensor wide = ops::expand(model.weights({1 << 14}), shape);
  const Plan plan = plan_kernels(model.finish({ops::add(model.input("x", shape), wide)}), {});
  EXPECT_THAT(stage_names(plan), ElementsAre(wide.name() + " add"));
}

TEST(FoldConstants, KeepsTheCheckOnAnIndexIntoASingleValue) {
  TestModel model;
  const Tensor where = model.input("where", {1}, DType::I64);
  const Tensor picked = model.node("pick", ops::take(model.weights({1}), where));
  const Plan plan = plan_kernels(model.finish({picked}), {});
  EXPECT_THAT([&] { run_kernels(plan, {Array::of_integers(DType::I64, {1}, {5})}); },
              ThrowsMessage<UserError>(HasSubstr("node 'pick'")));
}

TEST(FoldScales, TurnsABatchNormIntoWeightsAndABias) {
  TestModel model;
  const Tensor y = model.batch_norm(model.conv(model.input("x", {2, 4, 5, 5}), 8, 3, 2));
  const Plan plan = model.checked_plan({y});
  ASSERT_THAT(stage_names(plan), ElementsAre("padded conv normalized"));
  EXPECT_EQ(operation_count(plan.kernels[0].program.stages.back()), 1);
  EXPECT_THAT(plan.kernels[0].nodes, ElementsAre(0, 1));
}

TEST(FoldScales, FollowsEveryAffineStepOfAMatrixProduct) {
  TestModel model;
  const Tensor product = ops::matmul(model.input("x", {3, 4}), model.weights({4, 5}));
  const Tensor a = model.weights({5});
  const Tensor b = model.weights({5});
  const Tensor y = compute("y", {3, 5}, [&](const Index& i, const Index& j) {
    return fma(a(j) - (product(i, j) - b(j)) / exp(a(j)), b(j), 2);
  });
  EXPECT_EQ(operation_count(model.checked_plan({y}).kernels.at(0).program.stages.back()), 1);
}

TEST(FoldScales, LeavesSharedWeightsAsTheyAreForOtherReaders) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 4, 4});
  const Tensor shared = model.weights({4, 3, 1, 1});
  const Plan plan =
      model.checked_plan({model.batch_norm(ops::conv(x, shared)),
                          model.batch_norm(ops::conv(x, shared)), ops::relu(ops::conv(x, shared))});
  EXPECT_THAT(stage_names(plan), ElementsAre("conv normalized", "conv normalized", "conv relu"));
}

TEST(FoldScales, StopsAtATensorThatIsNeededElsewhere) {
  TestModel model;
  const Tensor x = model.input("x", {1, 3, 4, 4});
  const Tensor returned = model.conv(x, 4);
  const Tensor reused = model.conv(x, 4);
  const Plan plan = model.checked_plan(
      {returned, model.batch_norm(returned), ops::add(model.batch_norm(reused), reused)});
  for (const Kernel& kernel : plan.kernels) {
    EXPECT_THAT(to_string(kernel.program), testing::Not(HasSubstr("_shift")));
  }
}

TEST(FoldScales, LeavesScalesThatAreNotFiniteOrNotPerChannel) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const Array& scale :
       {floats({2}, {1, kInfinity}), floats({2}, {3e38, 1}), floats({2, 1}, {2, 3})}) {
    TestModel model;
    const Tensor weights = model.constant("w", floats({2, 2}, {2, -2, -2, 2}));
    const Tensor product = ops::matmul(model.input("x", {2, 2}), weights);
    const Plan plan = model.checked_plan({ops::mul(product, model.constant("scale", scale))});
    EXPECT_THAT(to_string(plan.kernels.at(0).program), HasSubstr("* scale["));
  }
}

TEST(FoldScales, LeavesOtherReductionsOfProducts) {
  TestModel model;
  const Tensor x = model.input("x", {4});
  const Tensor weights = model.weights({3, 4});
  const Var k("k", 4);
  const Tensor y =
      compute("y", {3}, [&](const Index& i) { return maximum({k}, x(k) * weights(i, k)) * -2; });
  EXPECT_THAT(to_string(model.checked_plan({y}).kernels.at(0).program), HasSubstr("* -2.0"));
}

}  // namespace
}  // namespace tilewright
