// Halide shares neither our lowering nor our back end, so it is a second opinion on both the
// interpreter and compiled code.
#include "codegen/compiled_kernel.h"
#include "codegen/halide/halide_kernel.h"
#include "schedules/cpu/space.h"
#include "tests/halide/agreement.h"
#include "tests/halide/random_program.h"

namespace tilewright {
namespace {

void expect_three_way_agreement(const Sample& sample, Dice& dice) {
  constexpr double kTolerance = 2e-5;
  const auto& [program, inputs] = sample;
  const Target target = pick_target(dice);
  try {
    const std::vector<Array> wanted = run_with_halide(program, inputs);
    EXPECT_TRUE(agree(program, interpret(program, inputs), wanted, kTolerance));
    const Schedule schedule = default_schedule(program, target);
    EXPECT_TRUE(agree(program, compile_and_run(schedule, target, inputs), wanted, kTolerance));
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what() << "\n" << to_string(program);
  }
}

TEST(HalideOracle, AgreesOnRandomPrograms) {
  for (int seed = 0; seed < case_count(40); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    expect_three_way_agreement(random_program(dice), dice);
  }
}

TEST(HalideOracle, AgreesOnTheOperatorLibrary) {
  for (const std::string& name : sample_names()) {
    for (int seed = 0; seed < case_count(1); ++seed) {
      SCOPED_TRACE(name + ", seed " + std::to_string(seed));
      Dice dice(seed);
      const Sample sample = make_sample(name, dice);
      const auto is_beyond_halide = [](const Stage& stage) {
        return stage.as<Scan>() != nullptr || stage.as<Sort>() != nullptr;
      };
      if (std::ranges::none_of(sample.program.stages, is_beyond_halide)) {
        expect_three_way_agreement(sample, dice);
      }
    }
  }
}

}  // namespace
}  // namespace tilewright
