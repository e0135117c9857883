// Schedules for a GPU, run on the simulator: it fails them for any race or stray access.

#include <gmock/gmock.h>

#include "codegen/llvm/object.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "schedules/check_bindings.h"
#include "schedules/lower.h"
#include "schedules/space.h"
#include "te/interpreter.h"
#include "te/ops/ops.h"
#include "tests/schedules/random_scheduler.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Target gpu(const std::string& spelling = "sm_80") { return resolve_target("cuda:" + spelling, 1); }

class AnyGpuSchedule : public testing::TestWithParam<std::string> {};

TEST_P(AnyGpuSchedule, OfRandomStepsMatchesTheInterpreter) {
  for (int seed = 0; seed < case_count(25); ++seed) {
    Dice dice(seed);
    const Sample sample = make_sample(GetParam(), dice);
    ASSERT_TRUE(
        matches_interpreter(sample, random_schedule(sample.program, gpu(), dice), gpu(), dice))
        << "seed " << seed;
  }
}

TEST_P(AnyGpuSchedule, OfTheSpaceMatchesTheInterpreter) {
  for (int seed = 0; seed < case_count(12); ++seed) {
    Dice dice(seed);
    const Sample sample = make_sample(GetParam(), dice);
    const Target target = gpu(dice.one_in(4) ? "sm_75" : "sm_80");
    Choices choices = dice.one_in(3) ? Choices() : Choices::at_random(seed);
    ASSERT_TRUE(
        matches_interpreter(sample, choose_schedule(sample.program, target, choices), target, dice))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Samples, AnyGpuSchedule, testing::ValuesIn(sample_names()),
                         [](const auto& test) { return test.param; });

/// Small whole numbers, which any tensor core multiplies exactly.
Sample sample_of(const Tensor& output, const SizeValues& sizes = {}) {
  Sample sample{collect({output})};
  for (const Stage& stage : sample.program.stages) {
    if (stage.as<Input>() == nullptr) continue;
    const std::vector<int64_t> dims = evaluate_shape(stage.tensor.shape(), sizes);
    std::vector<double> values = random_array(DType::F32, dims, sample.inputs.size()).reals();
    for (double& value : values) value = std::round(3 * value);
    sample.inputs.push_back(Array::of_reals(stage.tensor.type(), dims, values));
  }
  return sample;
}

std::string ptx_of(const Schedule& schedule, const Target& target) {
  return compile_kernel(lower(schedule, "k").function, target, {.ptx = true}).ptx;
}

std::string default_ptx(const Tensor& output, const Target& target = gpu()) {
  return ptx_of(default_schedule(collect({output}), target), target);
}

Tensor product(DType type, const Index& rows, const Index& depth, const Index& columns) {
  return ops::gemm(placeholder("a", type, {rows, depth}), placeholder("b", type, {columns, depth}),
                   {}, {.transpose_b = true});
}

TEST(TensorCores, MatchTheInterpreterAtRaggedSizes) {
  const Target target = gpu("sm_80+tf32");
  const Var rows = Var::size("rows", 40);
  for (int seed = 0; seed < case_count(18); ++seed) {
    Dice dice(seed);
    const DType type = std::array{DType::F16, DType::BF16, DType::F32}[seed % 3];
    const int64_t depth = dice.among({7, 32, 72, 129});
    const Tensor output =
        seed % 2 == 0
            ? product(type, seed % 4 == 0 ? Index(rows) : dice.among({15, 65}), depth,
                      dice.among({9, 33}))
            : ops::conv(placeholder("x", type, {2, depth / 4, 5, 7}),
                        placeholder("w", type, {11, depth / 4, 3, 3}), {}, {.pads = {1, 1, 1, 1}});
    const Sample sample = sample_of(output, {{rows, dice.among({0, 1, 67})}});
    Choices choices = Choices::at_random(seed);
    const Schedule schedule = choose_schedule(sample.program, target, choices);
    EXPECT_THAT(ptx_of(schedule, target), AllOf(HasSubstr("mma.sync"), HasSubstr("ldmatrix")))
        << "seed " << seed;
    ASSERT_TRUE(matches_interpreter(sample, schedule, target, dice)) << "seed " << seed;
  }
}

TEST(TensorCores, NeedSm80AndForF32AFlag) {
  EXPECT_THAT(default_ptx(product(DType::F16, 256, 256, 256)),
              AllOf(HasSubstr("mma.sync"), HasSubstr("cp.async")));
  EXPECT_THAT(default_ptx(product(DType::F16, 256, 256, 256), gpu("sm_75")),
              AllOf(Not(HasSubstr("mma")), Not(HasSubstr("cp.async"))));
  EXPECT_THAT(default_ptx(product(DType::F32, 256, 256, 256)),
              AllOf(Not(HasSubstr("mma")), HasSubstr("cp.async")));
}

TEST(GpuSpace, ReducesLongRowsByWarpsInOneLaunch) {
  const Var length = Var::size("length");
  for (const Index& columns : {Index(33), Index(1000), Index(length)}) {
    const Sample sample =
        sample_of(ops::softmax(placeholder("x", DType::F32, {3, 5, columns})), {{length, 77}});
    const Schedule schedule = default_schedule(sample.program, gpu());
    EXPECT_THAT(ptx_of(schedule, gpu()),
                AllOf(HasSubstr("shfl.sync"), Not(HasSubstr(".entry k_1"))));
    Dice dice(1);
    EXPECT_TRUE(matches_interpreter(sample, schedule, gpu(), dice));
  }
}

TEST(GpuSpace, SharesAVeryLongReductionAmongBlocks) {
  const Tensor x = placeholder("x", DType::F32, {2, 50001});
  for (const Tensor& output : {ops::arg_max(x, 1, false), ops::reduce_sum(x, {0, 1}, false)}) {
    const Sample sample = sample_of(output);
    const Schedule schedule = default_schedule(sample.program, gpu());
    EXPECT_TRUE(std::holds_alternative<steps::RFactor>(schedule.steps().front()));
    Dice dice(1);
    EXPECT_TRUE(matches_interpreter(sample, schedule, gpu(), dice));
  }
}

TEST(GpuSpace, MovesSixteenBytesAtOnce) {
  EXPECT_THAT(default_ptx(ops::relu(placeholder("x", DType::F32, {512, 512}))),
              AllOf(testing::ContainsRegex(R"(ld\.global\.nc\.(v4\.b32|v2\.b64))"),
                    testing::ContainsRegex(R"(st\.global\.(v4\.b32|v2\.b64))")));
}

/// Of y[i, j] = sum[k](a[i, k] * b[k, j]), all 2048 long.
std::string refusal_of(const std::vector<std::string>& steps, const Target& target = gpu()) {
  const Tensor a = placeholder("a", DType::F32, {2048, 2048});
  const Tensor b = placeholder("b", DType::F32, {2048, 2048});
  const Var k("k", 2048);
  Schedule schedule(collect({compute("y", a.shape(), [&](const Index& i, const Index& j) {
    return sum({k}, a(i, k) * b(k, j));
  })}));
  try {
    check_steps_for(schedule.apply(map_each(steps, parse_step)), target);
    lower(schedule, "k");
    return "accepted";
  } catch (const ScheduleError& error) {
    return error.what();
  }
}

TEST(GpuSteps, AreCheckedAgainstTheHardware) {
  EXPECT_THAT(refusal_of({"bind(y.j, threads)"}),
              HasSubstr("step 1, bind(y.j, threads): that makes 2048 threads"));
  EXPECT_THAT(refusal_of({"cache_read(b, y) -> s", "bind(y.i, blocks)", "compute_at(s, y.i)"}),
              HasSubstr("step 3, compute_at(s, y.i): s takes 16777216 bytes of shared memory"));
  EXPECT_THAT(
      refusal_of({"split(y.i, 1000000000) -> a, b", "bind(y.b, blocks)", "bind(y.j, blocks)"}),
      HasSubstr("more than a grid's"));
}

TEST(GpuSteps, SayWhatToDoInstead) {
  EXPECT_THAT(refusal_of({"bind(y.k, blocks)"}), HasSubstr("make one with rfactor"));
  EXPECT_THAT(refusal_of({"split(y.k, 48) -> o, l", "bind(y.l, threads)"}),
              HasSubstr("a power of two up to 32"));
  EXPECT_THAT(refusal_of({"split(y.i, 8) -> o, t", "bind(y.t, threads)", "bind(y.j, blocks)"}),
              HasSubstr("it lies inside a bound loop"));
  EXPECT_THAT(refusal_of({"split(y.i, 8) -> o, t", "bind(y.o, blocks)", "bind(y.j, blocks)"}),
              HasSubstr("reorder them to be neighbours"));
  EXPECT_THAT(refusal_of({"cache_read(a, y) -> s", "double_buffer(s)"}),
              HasSubstr("at a serial loop inside a block"));
  EXPECT_THAT(refusal_of({"tensorize(y.k)"}), HasSubstr("--tf32"));
  EXPECT_THAT(refusal_of({"tensorize(y.k)"}, gpu("sm_80+tf32")),
              HasSubstr("the loop needs 8 steps"));
  EXPECT_THAT(refusal_of({"tensorize(y.k, mma_f61)"}), HasSubstr("the instructions are mma_f16"));
  EXPECT_THAT(refusal_of({"tensorize(y.k, mma_f16)"}), HasSubstr("mma_tf32 for f32"));
  EXPECT_THAT(refusal_of({"tensorize(y.k)"}, gpu("sm_75")), HasSubstr("needs sm_80"));
  EXPECT_THAT(refusal_of({"parallel(y.i)"}), HasSubstr("bind it to blocks or threads"));
  EXPECT_THAT(refusal_of({"bind(y.i, blocks)"}, Target()), HasSubstr("it is a step for a GPU"));
}

}  // namespace
}  // namespace tilewright
