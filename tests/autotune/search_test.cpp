// The parts of the search that measure nothing.
#include <gmock/gmock.h>

#include <cmath>

#include "autotune/database/kernel_key.h"
#include "autotune/search/population.h"
#include "autotune/search/training_set.h"
#include "autotune/tasks/task_scheduler.h"
#include "tests/autotune/kernels.h"

namespace tilewright::tuning {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::SizeIs;

const Target kTarget{.threads = 2};

uint64_t code_of(const Program& kernel, const std::vector<std::string>& steps) {
  Schedule schedule(kernel);
  schedule.apply(map_each(steps, parse_step));
  return Candidate({}, schedule, kTarget).code;
}

TEST(CodeKey, SeesTheLoopsAndNotHowTheyCameAbout) {
  const Program kernel = product("x");
  const uint64_t split = code_of(kernel, {"split(xc.xj, 8) -> a, b"});
  EXPECT_EQ(code_of(product("y"), {"split(yc.yj, 8) -> c, d"}), split);
  EXPECT_EQ(code_of(kernel, {"split(xc.xj, 8) -> a, b", "split(xc.b, 8) -> c, d"}), split);
  EXPECT_NE(code_of(kernel, {"split(xc.xj, 4) -> a, b"}), split);
  EXPECT_NE(code_of(kernel, {"split(xc.xj, 8) -> a, b", "unroll(xc.b)"}), split);
  EXPECT_NE(code_of(product("x", 24, 1), {"split(xc.xj, 8) -> a, b"}), split);
}

TEST(CodeKey, OfTheDefaultScheduleDoesNotDependOnNames) {
  const Program kernel = product("x", 200);
  EXPECT_EQ(make_candidate(anonymous(kernel), kTarget, {})->code,
            make_candidate(kernel, kTarget, {})->code);
  EXPECT_EQ(kernel_key(anonymous(kernel)), kernel_key(kernel));
}

TEST(Shard, SessionsOnSeveralMachinesProposeFewPointsTwice) {
  const Program kernel = product("x", 200);
  const Candidate first = *make_candidate(kernel, kTarget, {});
  const auto offspring = [&](uint64_t seed, Shard share) {
    std::set<uint64_t> codes;
    for (const Choices& choices : Population(first, Search::Guided, seed, share).breed(10)) {
      codes.insert(make_candidate(kernel, kTarget, choices).value_or(first).code);
    }
    return codes;
  };
  const auto count_common = [](const std::set<uint64_t>& a, const std::set<uint64_t>& b) {
    return std::ranges::count_if(a, [&](uint64_t code) { return b.contains(code); });
  };
  EXPECT_LT(count_common(offspring(0, {0, 2}), offspring(0, {1, 2})),
            count_common(offspring(0, {}), offspring(1, {})));
}

/// A machine on which only the size of the unrolled code matters, and 60 statements are best.
double pretended_time(const Candidate& candidate) {
  return 1 + (0.1 * std::abs(std::log(candidate.size / 60)));
}

class Searches : public testing::Test {
 protected:
  /// The points that are tried, in order.
  std::vector<Candidate> search(Search kind, size_t trials, uint64_t seed = 1) {
    Population population(first, kind, seed);
    TrainingSet experience{first.features};
    std::vector<Candidate> tried;
    while (tried.size() < trials && !population.is_exhausted()) {
      for (const Choices& choices : population.breed(8))
        population.admit(make_candidate(kernel, kTarget, choices));
      for (const Candidate& candidate : population.select(8, CostModel({experience}))) {
        const double relative = pretended_time(candidate) / pretended_time(first);
        population.learn({candidate.code, TrialStatus::Timed, relative, candidate.choices.config(),
                          candidate.features});
        experience.samples.push_back({candidate.features, relative});
        tried.push_back(candidate);
      }
    }
    return tried;
  }

  static double mean_time(std::span<const Candidate> candidates) {
    double sum = 0;
    for (const Candidate& candidate : candidates) sum += pretended_time(candidate);
    return sum / static_cast<double>(candidates.size());
  }

  Program kernel = product("x", 300);
  Candidate first = *make_candidate(kernel, kTarget, {});
};

TEST_F(Searches, NeverTryTheSameCodeTwice) {
  for (const Search kind : {Search::Guided, Search::Random}) {
    std::set<uint64_t> codes{first.code};
    for (const Candidate& candidate : search(kind, 60))
      EXPECT_TRUE(codes.insert(candidate.code).second);
    EXPECT_THAT(codes, SizeIs(Gt(60)));
  }
}

TEST_F(Searches, EndWhenASmallSpaceIsExhausted) {
  const Tensor x = placeholder("x", DType::F32, {16});
  const Var i("i", 16);
  kernel = collect({compute("y", {i}, x(i) + 1)});
  first = *make_candidate(kernel, kTarget, {});
  for (const Search kind : {Search::Guided, Search::Random})
    EXPECT_LT(search(kind, 1000).size(), 50);
}

TEST_F(Searches, AreLedToBetterPointsByTheModel) {
  const std::vector<Candidate> guided = search(Search::Guided, 64);
  EXPECT_LT(mean_time(std::span(guided).last(32)), mean_time(search(Search::Random, 64)));
}

TEST_F(Searches, LearnFromTheRecordsOfAnotherKernel) {
  std::vector<Candidate> candidates = search(Search::Random, 80);
  candidates.push_back(first);
  const auto records = map_each(candidates, [&](const Candidate& candidate) {
    return Record{{"key", kTarget.name, kTarget.threads},
                  TrialRecord{candidate.code, TrialStatus::Timed,
                              pretended_time(candidate) / pretended_time(first),
                              candidate.choices.config(), candidate.features}};
  });
  kernel = product("y", 420);
  first = *make_candidate(kernel, kTarget, {});
  const CostModel model(choose_training_sets(records, kTarget, {first.features}, 1000));
  ASSERT_TRUE(model.is_trained());

  candidates = search(Search::Random, 40, 2);
  const auto predicted = [&](const Candidate& candidate) {
    return model.predict(first.features, {candidate.features})[0];
  };
  std::ranges::sort(candidates, {}, predicted);
  EXPECT_LT(mean_time(std::span(candidates).first(10)) + 0.02,
            mean_time(std::span(candidates).last(10)));
  EXPECT_FALSE(CostModel(choose_training_sets(records, {.threads = 3}, {first.features}, 1000))
                   .is_trained());
}

TEST(TrainingSet, ComesFromTheMostSimilarKernelsFirst) {
  std::vector<Record> records;
  for (const float level : {9.F, 2.F, 5.F}) {
    for (uint64_t code = 0; code < 10; ++code) {
      const Choices::Config config = code == 0 ? Choices::Config() : Choices::Config{{"q", code}};
      records.push_back(
          {{std::to_string(level), kTarget.name, kTarget.threads},
           TrialRecord{code, TrialStatus::Timed, 1, config, Features(kFeatureCount, level)}});
    }
  }
  const auto chosen = choose_training_sets(records, kTarget, {Features(kFeatureCount, 3)}, 14);
  const auto summary = [](const TrainingSet& kernel) {
    return std::pair(kernel.of_default[0], kernel.samples.size());
  };
  EXPECT_THAT(map_each(chosen, summary), ElementsAre(testing::Pair(2, 10), testing::Pair(5, 4)));
}

TEST(Allotment, FavoursKernelsThatAreSlowFarFromTheBestRateOrStillGaining) {
  const TaskStatistics usual{
      .seconds = 1, .operations = 1e9, .trials = 20, .trials_since_gain = 20, .room = 100};
  std::vector<TaskStatistics> kernels(4, usual);
  kernels[1].seconds = 4;
  kernels[1].operations = 4e9;
  kernels[2].operations = 1e8;
  kernels[3].trials_since_gain = 0;
  const std::vector<size_t> trials = schedule_trials(kernels, 100);
  EXPECT_THAT(std::span(trials).subspan(1), Each(Gt(trials[0])));
  EXPECT_EQ(trials[0] + trials[1] + trials[2] + trials[3], 100);
}

TEST(Allotment, KeepsToTheRoomAndEndsAtConvergence) {
  const TaskStatistics fresh{.seconds = 1, .operations = 1e9, .room = 3};
  const TaskStatistics stale{
      .seconds = 1, .operations = 1e9, .trials = 3000, .trials_since_gain = 2000, .room = 3};
  EXPECT_THAT(schedule_trials({fresh, stale}, 100), ElementsAre(3, 0));
}

}  // namespace
}  // namespace tilewright::tuning
