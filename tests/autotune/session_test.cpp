// Whole sessions, with faults planted. They end when they have shown what is asked, not by a clock.
#include <gmock/gmock.h>

#include <atomic>

#include "autotune/space/code_key.h"
#include "autotune/tuner.h"
#include "codegen/llvm/object.h"
#include "codegen/llvm/targets.h"
#include "schedules/cpu/space.h"
#include "schedules/lower.h"
#include "tests/autotune/kernels.h"
#include "tests/driver/scratch_folder.h"

namespace tilewright::tuning {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// Adds 1 to the element at `row`, `times` times.
Stmt bump(const Function& function, int64_t row, int64_t times) {
  const Buffer& output = function.outputs.front();
  const Stmt once = make_store({{output, {row, 0}, load(output, {row, 0}) + 1}});
  return make_for(Var("again", times), LoopKind::Serial, once);
}

Stmt crash(const Function& function) { return bump(function, int64_t{1} << 50, 1); }
Stmt hang(const Function& function) { return bump(function, 0, int64_t{1} << 60); }
/// Faster than any right code.
Stmt do_nothing(const Function& /*function*/) { return {}; }
Stmt fail_to_build(const Function& /*function*/) { internal_error("planted"); }

class Sessions : public testing::Test, protected ScratchFolder {
 protected:
  Sessions() {
    options.controls.should_stop = [this] { return is_done.load(); };
    options.on_status = [this](const TuneStatus& status) { is_done = is_enough(status); };
  }

  TuneStatus tune(const Plans& plans) {
    is_done = false;
    Database database(file, true);
    return tune_plans(plans, database, options);
  }
  TuneStatus tune() {
    return tune({"model", [&](const PlanConfig& /*picks*/) { return PlanOutline{{kernel}}; }});
  }

  /// The builds from number `first` on get these bodies. The default is number 0.
  void plant(const std::vector<Stmt (*)(const Function&)>& faults, size_t first = 1) {
    options.build = [=, this](Function function) {
      const size_t number = builds++ - first;
      if (number < faults.size()) function.body = faults[number](function);
      return compile_kernel(function, options.target);
    };
  }

  [[nodiscard]] std::map<uint64_t, TrialStatus> statuses() const {
    const Database database(file, false);
    std::map<uint64_t, TrialStatus> latest;
    for (const Record& record : database.trials()) {
      const auto& trial = std::get<TrialRecord>(record.body);
      latest[trial.code] = trial.status;
    }
    return latest;
  }

  [[nodiscard]] uint64_t recorded_code() const {
    const Schedule schedule = Database(file, false).find(kernel, options.target).value();
    return code_key(lower(schedule, "kernel").function);
  }

  std::filesystem::path file = path("records.jsonl");
  Program kernel = product("x", 200);
  TuneOptions options{resolve_target("host", 1), 200};
  std::function<bool(const TuneStatus&)> is_enough = [](const TuneStatus&) { return false; };
  std::atomic<bool> is_done = false;
  std::atomic<size_t> builds = 0;
};

TEST_F(Sessions, LoseOneTrialToEachFaultyCandidate) {
  plant({crash, hang, do_nothing, fail_to_build});
  is_enough = [](const TuneStatus& status) {
    return status.failures.size() == 4 && status.trials > 30;
  };
  const TuneStatus status = tune();
  EXPECT_EQ(status.ending, TuneEnding::Stopped);
  for (const TrialStatus outcome :
       {TrialStatus::Crashed, TrialStatus::Overdue, TrialStatus::Wrong, TrialStatus::Unbuilt}) {
    EXPECT_THAT(status.failures, Contains(Pair(outcome, 1)));
    EXPECT_THAT(statuses(), Contains(Pair(testing::_, outcome)).Times(1));
  }
  EXPECT_EQ(statuses().at(recorded_code()), TrialStatus::Timed);
}

TEST_F(Sessions, ReportADefaultScheduleThatCrashesAsABug) {
  plant({crash}, 0);
  EXPECT_THAT([&] { tune(); },
              testing::ThrowsMessage<InternalError>(HasSubstr("'xc' f32[200, 48] crashes")));
}

TEST_F(Sessions, EndEvenIfTheDefaultScheduleNeverDoes) {
  plant({hang}, 0);
  options.seconds = 0.1;
  const TuneStatus status = tune();
  EXPECT_EQ(status.ending, TuneEnding::TimeIsUp);
  EXPECT_FALSE(status.is_confirmed);
}

TEST_F(Sessions, StartWithTheDefaultAndResumeWithoutRepeatingATrial) {
  is_enough = [](const TuneStatus& status) { return status.trials >= 20; };
  const TuneStatus first = tune();
  const Database database(file, false);
  EXPECT_EQ(std::get<TrialRecord>(database.trials().front().body).code,
            code_key(lower(default_schedule(kernel, options.target), "kernel").function));
  const TuneStatus second = tune();
  EXPECT_EQ(second.earlier_trials, first.trials);
  EXPECT_EQ(statuses().size(), first.trials + second.trials);
}

TEST_F(Sessions, ReplaceARecordThatLosesToTheDefault) {
  Database(file, true).record(kernel, options.target, Schedule(kernel), 1e-9);
  const uint64_t plain = recorded_code();
  is_enough = [&](const TuneStatus& /*status*/) { return recorded_code() != plain; };
  tune();
  EXPECT_NE(recorded_code(), plain);
}

/// `output` is `input` + `addend`, found as the largest of `steps` sums.
Program increment(const Buffer& input, const std::string& output, int64_t steps,
                  double addend = 1) {
  const Var i("i", 16);
  const Var k("k", steps);
  const Buffer result(output, DType::F32, {16});
  const Expr value = load(input, {i}) + addend - sqrt(cast(DType::F32, Index(k)));
  return {{{input, Input{}}, {result, Reduce{{i}, {k}, max_reducer(DType::F32), {value}}}},
          {result}};
}

/// Two kernels in a row, each with a knob. The first has a faster option, and the second only a
/// slower and a wrong one.
PlanOutline two_knobs(const PlanConfig& config) {
  const auto option_of = [&](const std::string& key) {
    return config.contains(key) ? config.at(key) : "usual";
  };
  const std::map<std::string, int64_t> steps = {
      {"usual", 4000}, {"fast", 2}, {"slow", 400000}, {"wrong", 3}};
  const Program first = increment(Buffer("x", DType::F32, {16}), "y", steps.at(option_of("way 1")));
  const Program second = increment(first.outputs[0], "z", steps.at(option_of("way 2")) + 1,
                                   option_of("way 2") == "wrong" ? 2 : 1);
  return {
      {first, second},
      {},
      {{"way 1", {"usual", "fast", "slow"}, {"y"}}, {"way 2", {"usual", "slow", "wrong"}, {"z"}}}};
}

TEST_F(Sessions, KeepOnlyThePartsOfOtherPlansThatAreFasterAndRight) {
  const auto recorded = [&] {
    return Database(file, false).find_plan("model", options.target).value();
  };
  is_enough = [&](const TuneStatus& status) {
    return !status.config.empty() && recorded().attempts.size() >= 5;
  };
  const TuneStatus status = tune({"model", two_knobs});
  EXPECT_THAT(status.failures, ElementsAre(Pair(TrialStatus::Wrong, 1)));
  EXPECT_THAT(recorded().config, ElementsAre(Pair("way 1", "fast"), Pair("way 2", "usual")));
  for (const Program& each : two_knobs(recorded().config).kernels) {
    EXPECT_TRUE(Database(file, false).find(each, options.target));
  }
}

TEST_F(Sessions, CloseByGoingBackToTheDefaultPlanWhereThatIsFaster) {
  const std::map<std::string, PlanRecord::Attempt> all_tried = {{"way 1=usual", {2, true}},
                                                                {"way 1=slow", {2, true}},
                                                                {"way 2=usual", {2, true}},
                                                                {"way 2=wrong", {2, true}},
                                                                {"way 2=slow", {2, true}}};
  Database(file, true)
      .record({{{"model", options.target.name, 1},
                PlanRecord{{{"way 1", "fast"}, {"way 2", "slow"}}, 0.5, all_tried}}});
  const TuneStatus status = tune({"model", two_knobs});
  EXPECT_EQ(status.ending, TuneEnding::Converged);
  EXPECT_TRUE(status.is_confirmed);
  EXPECT_THAT(Database(file, false).find_plan("model", options.target).value().config,
              ElementsAre(Pair("way 1", "fast"), Pair("way 2", "usual")));
}

}  // namespace
}  // namespace tilewright::tuning
