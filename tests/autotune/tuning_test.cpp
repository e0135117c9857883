// Keys, records and a short session.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "autotune/database/kernel_key.h"
#include "autotune/measure/compiled_schedule.h"
#include "autotune/measure/model_runner.h"
#include "autotune/space/explorer.h"
#include "autotune/tuner.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "schedules/cpu/space.h"
#include "tests/autotune/kernels.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> lines_of(const Schedule& schedule) {
  return map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
}

TEST(KernelKey, IgnoresNamesAndNothingElse) {
  EXPECT_EQ(kernel_key(product("x")), kernel_key(product("y")));
  EXPECT_NE(kernel_key(product("x")), kernel_key(product("x", 25)));
  EXPECT_NE(kernel_key(product("x")), kernel_key(product("x", 24, 1e-30)));
  Program blocked = product("x");
  blocked.stages.back().layout = Layout::blocked(2, 0, 8);
  EXPECT_NE(kernel_key(product("x")), kernel_key(blocked));
}

TEST(Explorer, OffersEachNeighbourOfTheDefaultOnce) {
  Choices choices;
  choices.pick("tile", std::vector{4, 2, 1});
  choices.pick("pack", std::vector{true, false});
  Explorer explorer(1);
  explorer.move_to(choices);
  std::vector<Choices::Config> seen;
  while (const std::optional<Choices::Config> next = explorer.neighbour()) {
    ASSERT_TRUE(explorer.claim(*next));
    seen.push_back(*next);
  }
  using Config = Choices::Config;
  EXPECT_THAT(seen,
              ElementsAre(Config{}, Config{{"tile", 1}}, Config{{"pack", 1}}, Config{{"tile", 2}}));
}

bool agree(const Program& kernel, const CompiledSchedule& a, const CompiledSchedule& b) {
  tuning::Worker worker(1);
  return tilewright::agree({{&kernel, &a}}, {{&kernel, &b}}, worker);
}

TEST(Candidates, AgreeOnlyIfTheyComputeTheSame) {
  const Target target = resolve_target("host", 1);
  const Program kernel = product("x");
  const Program other = product("x", 24, 0.5);
  const CompiledSchedule plain(kernel, Schedule(kernel), target);
  EXPECT_TRUE(agree(kernel, plain, {kernel, default_schedule(kernel, target), target}));
  EXPECT_FALSE(agree(kernel, plain, {other, Schedule(other), target}));
}

TEST(Candidates, CannotHideBehindNaN) {
  const Target target = resolve_target("host", 1);
  const auto root = [](double factor) {
    const Tensor x = placeholder("x", DType::F32, {4, 64});
    const Var i("i", 4);
    const Var k("k", 64);
    return collect({compute("y", {i}, sum({k}, sqrt(x(i, k)) * factor))});
  };
  const Program kernel = root(2);
  const Program other = root(3);
  EXPECT_FALSE(agree(kernel, {kernel, Schedule(kernel), target}, {other, Schedule(other), target}));
}

TEST(ModelRunner, TimesEachKernelOfARun) {
  const std::vector kernels{product("x"), product("y", 7)};
  const Target target = resolve_target("host", 1);
  const CompiledSchedule first(kernels[0], Schedule(kernels[0]), target);
  const CompiledSchedule second(kernels[1], default_schedule(kernels[1], target), target);
  const auto worker = std::make_shared<tuning::Worker>(1);
  ModelRunner runner(kernels, worker);
  EXPECT_THAT(worker->run({runner.pass_of({&first, &second})}).front(),
              ElementsAre(testing::Gt(0), testing::Gt(0)));
}

class Records : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(file); }

  void add_text(const std::string& text) const { std::ofstream(file, std::ios::app) << text; }
  void add_record() {
    Database(file, true).record(kernel, target, default_schedule(kernel, target), 1);
  }

  std::filesystem::path file = testing::TempDir() + fmt::format("records-{}.jsonl", getpid());
  Target target = resolve_target("host", 2);
  Program kernel = product("x");
};

TEST_F(Records, FitAnyKernelOfTheSameStructure) {
  add_record();
  const Program other = product("y");
  const std::optional<Schedule> found = Database(file, false).find(other, target);
  ASSERT_TRUE(found);
  EXPECT_THAT(lines_of(*found), testing::Contains(HasSubstr("split(yc.yi, ")));
  EXPECT_EQ(found->steps().size(), default_schedule(other, target).steps().size());
  EXPECT_FALSE(Database(file, false).find(product("x", 25), target));
}

TEST_F(Records, OfAnotherTargetAreReportedAndNotUsed) {
  add_record();
  Database database(file, false);
  ++target.threads;
  EXPECT_FALSE(database.find(kernel, target));
  EXPECT_THAT(database.warnings(), ElementsAre(HasSubstr("with --threads 2, which are not used")));
}

TEST_F(Records, SurviveTornAndForeignLines) {
  add_text("\xEF\xBB\xBF{\"version\": 99}\r\n{\"version\": 1, \"ker");
  add_record();
  Database database(file, false);
  EXPECT_TRUE(database.find(kernel, target));
  EXPECT_THAT(database.warnings(), ElementsAre(HasSubstr(":1: skipped: it has format version 99"),
                                               HasSubstr(":2: skipped: it is not a whole")));
}

TEST_F(Records, MustExistToBeRead) {
  EXPECT_THAT([&] { Database(file, false); },
              testing::ThrowsMessage<UserError>(HasSubstr("does not exist")));
}

TEST_F(Records, AreWrittenByASessionForEachDistinctKernel) {
  Database database(file, true);
  const std::vector kernels{kernel, product("y", 7), product("z")};
  const auto outline = [&](const tuning::PlanConfig&) { return tuning::PlanOutline{kernels}; };
  const std::vector<TunedKernel> tuned =
      tune_plans({"model", outline}, database, {target, 0.5}).kernels;
  ASSERT_EQ(tuned.size(), 2);
  EXPECT_THAT(tuned[0].uses, ElementsAre(0, 2));
  for (const Program& each : kernels) EXPECT_TRUE(Database(file, false).find(each, target));
}

}  // namespace
}  // namespace tilewright
