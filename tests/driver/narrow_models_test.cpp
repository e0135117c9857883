// The quantised models that random_graphs/write_narrow_cases.py draws, against ONNX Runtime's
// results.
#include <gtest/gtest.h>

#include <fstream>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "driver/compile/plan_model.h"
#include "schedules/space.h"
#include "tests/cases.h"
#include "tests/cli/case_checks.h"

namespace tilewright {
namespace {

/// Each takes other rows of the instruction tables.
std::vector<Target> targets_that_run_here() {
  std::vector<Target> targets;
  for (const char* name : {"host", "x86-64-v4+vnni", "x86-64-v4", "x86-64-v3+vnni", "x86-64-v3",
                           "x86-64-v2", "aarch64"}) {
    if (Target target = resolve_target(name, 2); runs_here(target))
      targets.push_back(std::move(target));
  }
  return targets;
}

class NarrowModel : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (!exists(folder)) GTEST_SKIP() << "a build with TILEWRIGHT_PYTHON generates the models";
    options.model = folder / "model.onnx";
  }

  void expect_stored_results(const ModelPlan& plan, const Target& target) const {
    LoadedModel model(build_model(plan, target, options).model);
    const auto spec = nlohmann::json::parse(std::ifstream(folder / "case.json"));
    for (const std::filesystem::path& data_set : folders_in(folder)) {
      SCOPED_TRACE(fmt::format("{} on {}", data_set.string(), target.name));
      expect_close(model.run(read_tensors(data_set, "input")).at(0),
                   read_tensors(data_set, "output").at(0), spec);
    }
  }

  std::filesystem::path folder = fmt::format(TILEWRIGHT_NARROW_MODELS "/{}", GetParam());
  ModelOptions options;
};

TEST_P(NarrowModel, IsRightByDefaultAndWithSchedulesThatTheTunerMayDraw) {
  const std::vector<Target> targets = targets_that_run_here();
  for (const Target& target :
       {targets.front(), targets[mix_hash(0, GetParam()) % targets.size()]}) {
    ModelPlan plan = plan_model(options, target);
    expect_stored_results(plan, target);
    for (size_t i = 0; i < plan.kernels.size(); ++i) {
      Choices choices = Choices::at_random(mix_hash(GetParam(), i));
      plan.user_schedules.emplace(i, choose_schedule(plan.kernels[i].program, target, choices));
    }
    expect_stored_results(plan, target);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, NarrowModel, testing::Range(0, TILEWRIGHT_NARROW_MODEL_COUNT));

}  // namespace
}  // namespace tilewright
