// Whatever steps are accepted, the result is the interpreter's.
#include "schedules/cpu/space.h"
#include "tests/schedules/random_scheduler.h"

namespace tilewright {
namespace {

class AnySchedule : public testing::TestWithParam<std::string> {};

TEST_P(AnySchedule, OfRandomStepsMatchesTheInterpreter) {
  for (int seed = 0; seed < case_count(30); ++seed) {
    Dice dice(seed);
    const Sample sample = make_sample(GetParam(), dice);
    const Schedule schedule = random_schedule(sample.program, Target(), dice);
    ASSERT_TRUE(matches_interpreter(sample, schedule, pick_target(dice), dice)) << "seed " << seed;
  }
}

TEST_P(AnySchedule, OfTheCpuSpaceMatchesTheInterpreter) {
  for (int seed = 0; seed < case_count(20); ++seed) {
    Dice dice(seed);
    const Sample sample = make_sample(GetParam(), dice);
    Target target = pick_target(dice);
    // Tiny caches bring out passes, prefetches and deep placements at these sizes.
    if (dice.one_in(2)) target.core.l2_bytes = 8 * (target.core.l1_bytes = 256);
    Choices choices;
    Schedule schedule = cpu_schedule(sample.program, target, choices);
    if (!dice.one_in(4)) {
      Choices::Config answers;
      for (const auto& question : choices.knobs())
        answers[question.name] = dice.below(question.options);
      choices = Choices(answers);
      schedule = cpu_schedule(sample.program, target, choices);
    }
    ASSERT_TRUE(matches_interpreter(sample, schedule, target, dice)) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Samples, AnySchedule, testing::ValuesIn(sample_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tilewright
