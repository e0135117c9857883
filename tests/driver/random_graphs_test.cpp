// The graphs that random_graphs/write_cases.py draws, against ONNX Runtime's results.

#include <gmock/gmock.h>

#include <cmath>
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

class RandomGraph : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (!exists(folder)) GTEST_SKIP() << "a build with TILEWRIGHT_PYTHON generates the graphs";
    options.model = folder / "model.onnx";
  }

  void expect_stored_results(const ModelPlan& plan) const {
    LoadedModel model(build_model(plan, target, options).model);
    const auto errors = nlohmann::json::parse(std::ifstream(folder / "case.json")).at("errors");
    for (const std::filesystem::path& data_set : folders_in(folder)) {
      const std::vector<Array> found = model.run(read_tensors(data_set, "input"));
      const std::vector<Array> expected = read_tensors(data_set, "output");
      for (size_t i = 0; i < expected.size(); ++i) {
        SCOPED_TRACE(fmt::format("output {} of {}", i, data_set.string()));
        double largest = 1;
        for (const double value : expected[i].reals()) largest = std::max(largest, std::abs(value));
        const double allowed = errors.at(i).get<double>() * largest;
        expect_close(found.at(i), expected[i], {{"rtol", 0}, {"atol", allowed}});
      }
    }
  }

  std::filesystem::path folder = fmt::format(TILEWRIGHT_RANDOM_GRAPHS "/{}", GetParam());
  Target target = resolve_target("host", 2);
  ModelOptions options;
};

TEST_P(RandomGraph, IsRightByDefault) { expect_stored_results(plan_model(options, target)); }

class TunedRandomGraph : public RandomGraph {};

TEST_P(TunedRandomGraph, IsRightWithSchedulesThatTheTunerMayDraw) {
  ModelPlan plan = plan_model(options, target);
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    Choices choices = Choices::at_random(mix_hash(GetParam(), i));
    plan.user_schedules.emplace(i, choose_schedule(plan.kernels[i].program, target, choices));
  }
  expect_stored_results(plan);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, testing::Range(0, TILEWRIGHT_RANDOM_GRAPH_COUNT));
INSTANTIATE_TEST_SUITE_P(Seeds, TunedRandomGraph,
                         testing::Range(0, TILEWRIGHT_RANDOM_GRAPH_COUNT, 2));

}  // namespace
}  // namespace tilewright
