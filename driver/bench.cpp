#include "driver/bench.h"

#include <numeric>

#include "autotune/statistics.h"
#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/listings.h"
#include "driver/model_inputs.h"
#include "driver/plan_model.h"
#include "driver/stopwatch.h"

namespace tilewright {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostSamples = size_t{1} << 20U;  // Bounds the memory that a tiny model takes.
constexpr double kWarmUpShare = 0.1;

/// The seconds of each kernel in one run.
using Run = std::vector<double>;

/// Random data would decide sizes at random, or fail a check, so they take their typical values.
ModelPlan with_typical_sizes(ModelPlan plan) {
  for (Kernel& kernel : plan.kernels) {
    Stage result = kernel.program.stages.back();
    if (!result.decides) continue;
    result.definition = Map{{}, Index(estimate(*result.decides))};
    kernel.program.stages = {result};
  }
  return plan;
}

std::vector<Run> measure(const CompiledModel& compiled, const std::vector<Array>& inputs,
                         double seconds) {
  LoadedModel model(compiled);
  const auto repeat = [&](size_t fewest, double duration) {
    const Stopwatch watch;
    std::vector<Run> runs;
    while (runs.size() < fewest || (watch.seconds() < duration &&
                                    runs.size() * (compiled.calls.size() + 1) < kMostSamples)) {
      runs.push_back(model.time_calls(inputs));
    }
    return runs;
  };
  repeat(1, seconds * kWarmUpShare);
  return repeat(kFewestRuns, seconds);
}

using tuning::median;

}  // namespace

BenchResult bench_model(const ModelOptions& options, double seconds) {
  const Target target = target_to_run(options.target, options.threads);
  const ModelPlan plan = with_typical_sizes(plan_model(options, target));
  const Build build = build_model(plan, target, options);
  const auto runs = naming_model(options, [&] {
    return measure(build.model, read_inputs(plan.inputs, {}, MissingInput::IsRandom), seconds);
  });
  write_listings_here(plan, build, options);

  const auto total = [](const Run& run) { return std::accumulate(run.begin(), run.end(), 0.0); };
  BenchResult result{build.summary, runs.size(), median(map_each(runs, total)),
                     summarize_kernels(plan)};
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    result.kernel_seconds.push_back(median(map_each(runs, [&](const Run& run) { return run[i]; })));
  }
  return result;
}

}  // namespace tilewright
