// Streaming attention: the spellings that become it, their results, and what it saves.

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "codegen/library/loaded_model.h"
#include "codegen/library/workspace.h"
#include "codegen/llvm/targets.h"
#include "schedules/lower.h"
#include "schedules/space.h"
#include "tests/driver/loop_costs.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

const std::string kOperands = R"(
input q: f32[1, 2, N, 5]
input k: f32[1, 2, M, 5]
input v: f32[1, 2, M, 3]
)";
const std::string kProduct = "let s = matmul(q, transpose(k, perm=[0, 1, 3, 2]))\n";

const std::map<std::string, std::string> kSpellings = {
    {"operator", kOperands + "output y = attention(q, k, v)"},
    {"causal", kOperands + "output y = attention(q, k, v, is_causal=1)"},
    {"capped", kOperands + "output y = attention(q, k, v, softcap=2.0)"},
    {"boolean_mask", kOperands + "input m: bool[N, M]\noutput y = attention(q, k, v, m)"},
    {"grouped_heads", R"(
input q: f32[1, 6, N, 4]
input k: f32[1, 2, M, 4]
input v: f32[1, 2, M, 2]
output y = attention(q, k, v))"},
    {"products", kOperands + kProduct + "output y = matmul(softmax(s / 3, axis=-1), v)"},
    {"padding_mask", kOperands + kProduct + R"(
input keep: bool[M]
output y = matmul(softmax(s + (1 - f32(keep)) * -3.4028234e38, axis=-1), v))"},
    {"rows_that_see_nothing", kOperands + kProduct + R"(
let t[b: 1, h: 2, i: N, j: M] = select(j < i - 1, s[b, h, i, j], -inf)
output y = matmul(softmax(t, axis=-1), v))"},
    {"sliding_window", kOperands + R"(
let s[h: 2, i: N, j: M] = select(j <= i + M - N && j > i + M - N - 30,
                                 sum[d: 5](q[0, h, i, d] * k[0, h, j, d]) * 40, -inf)
let m[h: 2, i: N] = max[j: M](s[h, i, j])
let e[h: 2, i: N, j: M] = exp(s[h, i, j] - m[h, i])
let z[h: 2, i: N] = sum[j: M](e[h, i, j])
output y[h: 2, i: N, d: 3] = sum[j: M](e[h, i, j] * v[0, h, j, d]) / z[h, i])"},
};

bool streams(const Plan& plan) {
  return std::ranges::any_of(plan.kernels, [](const Kernel& kernel) {
    return kernel.program.stages.back().role == Role::Attention;
  });
}

class Spelling : public testing::TestWithParam<std::string> {
 protected:
  Model model = kernel_file(kSpellings.at(GetParam()));
};

TEST_P(Spelling, StreamsAndMatchesItsDefinition) {
  for (const auto& [n, m] : {std::pair(1, 401), {6, 1}, {70, 293}}) {
    SCOPED_TRACE(fmt::format("{} queries, {} keys", n, m));
    EXPECT_TRUE(streams(checked_build(model, {.sizes = named_sizes(model, {{"N", n}, {"M", m}})})));
  }
}

TEST_P(Spelling, IsRightUnderOtherSchedules) {
  for (const int64_t sample : {1, 8}) {
    const Model sampled = kernel_file(kSpellings.at(GetParam()), {.samples = {{"N", {sample}}}});
    checked_build(sampled, {.sizes = named_sizes(sampled, {{"N", 9}, {"M", 200}}),
                            .seed = sample + GetParam().size()});
  }
}

INSTANTIATE_TEST_SUITE_P(Attention, Spelling,
                         testing::ValuesIn(map_each(kSpellings,
                                                    [](const auto& each) { return each.first; })),
                         [](const auto& each) { return each.param; });

TEST(Attention, HasNoKeysOrNoQueries) {
  const Model model = kernel_file(kSpellings.at("products"));
  checked_build(model, {.sizes = named_sizes(model, {{"N", 3}, {"M", 0}})});
  checked_build(model, {.sizes = named_sizes(model, {{"N", 0}, {"M", 3}})});
}

TEST(Attention, StreamsWithConstantQueries) {
  const Model model = kernel_file(R"(
input k: f32[300, 5]
input v: f32[300, 3]
let q[i: 20, d: 5] = f32(i - d) / 20
output y = matmul(softmax(matmul(q, transpose(k, perm=[1, 0])), axis=-1), v))");
  EXPECT_TRUE(streams(checked_build(model)));
}

TEST(Attention, KeepsWeightsThatSomethingElseReads) {
  const Model model =
      kernel_file(kOperands + kProduct + "output p = softmax(s, axis=-1)\noutput y = matmul(p, v)");
  EXPECT_FALSE(streams(checked_build(model, {.sizes = named_sizes(model, {{"N", 3}, {"M", 9}})})));
}

TEST(Attention, PassesOnANanInOneQueryToThatRowAlone) {
  const Model model = kernel_file(kSpellings.at("products"));
  std::vector<Array> inputs = {random_array(DType::F32, {1, 2, 20, 5}, 1),
                               random_array(DType::F32, {1, 2, 300, 5}, 2),
                               random_array(DType::F32, {1, 2, 300, 3}, 3)};
  inputs[0].set(7, Scalar::from_real(DType::F32, std::numeric_limits<double>::quiet_NaN()));
  const Array found = LoadedModel(host_build(model)).run(inputs).at(0);
  expect_close(found, interpret(model.program, inputs).at(0));
  EXPECT_EQ(std::ranges::count_if(found.reals(), [](double x) { return std::isnan(x); }), 3);
}

TEST(Attention, SkipsTheBlocksThatACausalMaskHides) {
  const Target target = resolve_target("x86-64-v3", 2);
  const auto operations = [&](const std::string& spelling) {
    const Model model = kernel_file(kSpellings.at(spelling));
    const Program kernel = plan_kernels(model, {.target = target}).kernels.back().program;
    const Stmt loops = lower(default_schedule(kernel, target), "k").function.body;
    double total = 0;
    for (uint64_t seed = 0; seed < 8; ++seed)
      total += loop_costs(loops, named_sizes(model, {{"N", 8192}, {"M", 8192}}), seed).operations;
    return total;
  };
  EXPECT_LT(operations("causal"), 0.7 * operations("operator"));
}

TEST(Attention, NeedsLittleWorkspaceForLongSequences) {
  const Model model = kernel_file(R"(
input q: f32[1, 32, 8192, 128]
input k: f32[1, 32, 8192, 128]
input v: f32[1, 32, 8192, 128]
output y = attention(q, k, v, is_causal=1))");
  constexpr int64_t kOutputBytes = int64_t{32} * 8192 * 128 * 4;
  EXPECT_LT(workspace_bytes(host_build(model)), kOutputBytes + (4 << 20));
}

}  // namespace
}  // namespace tilewright
