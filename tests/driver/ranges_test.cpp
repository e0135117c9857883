// Reductions whose range depends on an axis or on data.

#include <gmock/gmock.h>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Array reals(const std::vector<double>& values) {
  return Array::of_reals(DType::F32, {std::ssize(values)}, values);
}

Array positions(const std::vector<int64_t>& values) {
  return Array::of_integers(DType::I32, {std::ssize(values)}, values);
}

/// Compiled code and the interpreter must agree.
std::vector<double> result_of(const std::string& text, const std::vector<Array>& inputs) {
  const Model model = kernel_file(text);
  std::vector<double> found = LoadedModel(host_build(model)).run(inputs).at(0).reals();
  EXPECT_EQ(found, interpret(model.program, inputs).at(0).reals());
  return found;
}

TEST(Ranges, FollowAnAxis) {
  const auto over = [](const std::string& reduction) {
    return result_of("input x: f32[N]\noutput y[i: N] = " + reduction, {reals({4, 1, 8, 2})});
  };
  EXPECT_THAT(over("sum[j: i + 1](x[j])"), ElementsAre(4, 5, 13, 15));
  EXPECT_THAT(over("sum[j: i](x[j])"), ElementsAre(0, 4, 5, 13));
  EXPECT_THAT(over("max[j: i..N](x[j])"), ElementsAre(8, 8, 8, 2));
  EXPECT_THAT(over("argmin[j: i..N](x[j])"), ElementsAre(1, 1, 3, 3));
  EXPECT_THAT(over("prod[j: 2..i](x[j])"), ElementsAre(1, 1, 1, 8));
  EXPECT_THAT(over("sum[j: i + 1, k: j](x[j] * x[k])"), ElementsAre(0, 4, 44, 70));
}

const std::string kSegments = R"(
input ends: i32[5]
input x: f32[N]
output y[r: 4] = sum[k: ends[r]..ends[r + 1]](x[k]))";

TEST(Ranges, FollowData) {
  EXPECT_THAT(result_of(kSegments, {positions({0, 2, 2, 5, 3}), reals({1, 2, 4, 8, 16})}),
              ElementsAre(3, 0, 28, 0));
  EXPECT_THAT(result_of(kSegments, {positions({0, 0, 0, 0, 0}), reals({})}),
              ElementsAre(0, 0, 0, 0));
}

TEST(Ranges, ThatLeaveATensorMakeTheCallFail) {
  LoadedModel model(host_build(kernel_file(kSegments)));
  for (const int64_t end : {4, 2'000'000'000}) {
    EXPECT_THAT([&] { model.run({positions({0, 0, 0, 0, end}), reals({1, 2, 4})}); },
                ThrowsMessage<UserError>(HasSubstr("'x'")));
  }
  EXPECT_THAT([&] { model.run({positions({-1, 0, 0, 0, 0}), reals({1, 2, 4})}); },
              ThrowsMessage<UserError>(HasSubstr("'x'")));
}

TEST(Ranges, BelongToReductionsAlone) {
  EXPECT_THAT([] { kernel_file("input x: f32[9]\noutput y[i: 1..9] = x[i]"); },
              ThrowsMessage<UserError>(HasSubstr("only a reduced axis has a range")));
}

TEST(Ranges, AndGuardsBecomeLoopBounds) {
  const Target target = resolve_target("x86-64-v3", 1);
  for (const char* sum : {"sum[j: i + 1](x[j])", "sum[j: N](select(j <= i, x[j], 0))"}) {
    const Model model = kernel_file(std::string("input x: f32[N]\noutput y[i: N] = ") + sum);
    const ModelOptions plain{.optimize = false, .listings = {.loops = true}};
    const Build build = build_model({plan_kernels(model, {.target = target})}, target, plain);
    EXPECT_THAT(build.model.kernels.at(0).loops, ContainsRegex("for j in (min\\()?i \\+ 1"));
    EXPECT_THAT(build.model.kernels.at(0).check_messages, IsEmpty());
  }
}

TEST(Ranges, AreRightInRegisterTiles) {
  const Model model = kernel_file(R"(
input a: f32[N, N]
input b: f32[N, 40]
output lower[i: N, j: 40] = sum[k: i + 1](a[i, k] * b[k, j])
output band[i: N, j: 40] = sum[k: max(i - 20, 0)..min(i + 3, N)](a[i, k] * b[k, j]))");
  checked_build(model, {.sizes = named_sizes(model, {{"N", 53}})});
  for (uint64_t seed = 0; seed < 6; ++seed)
    checked_build(model, {.sizes = named_sizes(model, {{"N", 29 + seed}}), .seed = seed});
}

}  // namespace
}  // namespace tilewright
