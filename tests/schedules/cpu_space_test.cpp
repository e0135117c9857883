// The kind of schedule that the space derives from each kind of expression.
#include <gmock/gmock.h>

#include "codegen/llvm/targets.h"
#include "schedules/cpu/space.h"
#include "te/ops/ops.h"
#include "tests/schedules/samples.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Tensor matrix(const std::string& name, int64_t rows, int64_t columns) {
  return placeholder(name, DType::F32, {rows, columns});
}

std::string default_steps(const Tensor& output) {
  const Schedule schedule = default_schedule(collect({output}), Target{.threads = 2});
  return join(map_each(schedule.steps(), [](const Step& step) { return to_string(step); }), "\n");
}

TEST(CpuSpace, TilesAndPacksAContractionUnderAnyReducer) {
  const Tensor a = matrix("a", 512, 512);
  const Tensor b = matrix("b", 512, 512);
  const Var k("k", 512);
  const Tensor paths = compute("paths", a.shape(), [&](const Index& i, const Index& j) {
    return minimum({k}, a(i, k) + b(k, j));
  });
  EXPECT_THAT(default_steps(paths),
              AllOf(HasSubstr("cache_read(b, "), HasSubstr("unroll(paths_tile.i)"),
                    HasSubstr("vectorize(paths_tile.j"), HasSubstr("parallel(")));
}

TEST(CpuSpace, ComputesAChainOfStencilsInsideTheLastOne) {
  const Tensor x = placeholder("x", DType::F32, {1, 1, 1024, 1024});
  const Tensor y = ops::max_pool(ops::max_pool(ops::exp(x), {1, 5}), {5, 1});
  EXPECT_THAT(default_steps(y),
              AllOf(HasSubstr("compute_at(pool, "), HasSubstr("compute_at(exp, ")));
}

TEST(CpuSpace, RunsChainedReductionsRowByRow) {
  EXPECT_THAT(default_steps(ops::softmax(matrix("x", 1024, 1024))),
              AllOf(HasSubstr("compute_at(sum, softmax."), HasSubstr("compute_at(exp, "),
                    HasSubstr("compute_at(max, ")));
}

TEST(CpuSpace, FactorsOnlyALongReductionToFewResults) {
  EXPECT_THAT(default_steps(ops::reduce_sum(matrix("x", 100000, 8), {0}, false)),
              AllOf(HasSubstr("rfactor("), ContainsRegex("parallel\\(sum_parts")));
  EXPECT_THAT(default_steps(ops::reduce_sum(matrix("x", 100000, 8), {1}, false)),
              Not(HasSubstr("rfactor(")));
}

TEST(CpuSpace, GetsFactoredReductionsRight) {
  Dice dice(1);
  const Tensor x = matrix("x", 1, 140001);
  for (const Tensor& output : {ops::arg_max(x, 1, false), ops::reduce_min(x, {1}, true)}) {
    const Sample sample{collect({output}), {random_array(DType::F32, {1, 140001}, 2)}};
    const Target target = resolve_target("host", 3);
    const Schedule schedule = default_schedule(sample.program, target);
    EXPECT_TRUE(std::holds_alternative<steps::RFactor>(schedule.steps().front()));
    EXPECT_TRUE(matches_interpreter(sample, schedule, target, dice));
  }
}

TEST(CpuSpace, CopesWithSizesBeyondAnySplit) {
  const Tensor x = placeholder("x", DType::F32, {Var::size("rows", 1'000'000'000'000'000), 3});
  EXPECT_THAT(default_steps(ops::neg(x)), HasSubstr("vectorize("));
}

}  // namespace
}  // namespace tilewright
