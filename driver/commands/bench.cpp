#include "driver/commands/bench.h"

#include <cmath>
#include <ctime>
#include <deque>
#include <numeric>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/bench/tile_text.h"
#include "driver/commands/measured_inputs.h"
#include "driver/commands/stopwatch.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"
#include "driver/compile/samples.h"
#include "ir/growth.h"
#include "ir/printer.h"
#include "schedules/lower.h"

namespace tilewright {
namespace {

constexpr int kRounds = 10;
constexpr int kFewestRounds = 3;
constexpr size_t kMostSamples = size_t{1} << 17U;  // In one round. It bounds a tiny model's memory.
constexpr double kWarmUpShare = 0.1;
constexpr double kLeastDiagnosedShare = 0.01;

/// Random data would decide sizes at random, or fail a check, so they take their estimates. Only
/// the data can say where a branch goes and when a loop ends.
ModelPlan with_estimated_sizes(ModelPlan plan, const ModelOptions& options) {
  if (!plan.inputs.empty() && options.measured_inputs.size() == plan.inputs.size()) return plan;
  const std::vector<Var> tested = plan.control.tested_sizes();
  for (Kernel& kernel : plan.kernels) {
    Stage result = kernel.program.stages.back();
    if (!result.defines_size || contains(tested, *result.defines_size)) continue;
    result.definition = Map{{}, Index(estimate(*result.defines_size))};
    kernel.program.stages = {result};
  }
  return plan;
}

/// A state that grew with every call would make each one slower than the last.
CompiledModel with_state_held(CompiledModel model, const SizeValues& sample) {
  for (const Buffer& variable : model.control.variables()) {
    for (const Var& size : sizes_in(variable.shape())) {
      if (size.source() == nullptr)
        model.held_sizes.emplace(size, sample.contains(size) ? sample.at(size) : estimate(size));
    }
  }
  return model;
}

/// One build of the model, and its times so far.
class Runner {
 public:
  Runner(const ModelPlan& plan, const Build& build, const ModelOptions& options,
         const SizeValues& sample = {})
      : kernels(plan.kernels.size()),
        inputs(measured_inputs(plan, options)),
        model_(with_state_held(build.model, sample)) {}

  void warm_up(double seconds) {
    const Stopwatch watch;
    do {
      model_.time_run(inputs.arrays);
    } while (watch.seconds() < seconds);
  }

  void run_round(double seconds) {
    whole.emplace_back();
    for (Rounds& kernel : kernels) kernel.emplace_back();
    const Stopwatch watch;
    do {
      whole.back().push_back(model_.time_run(inputs.arrays));
      const std::vector<double> times = model_.time_calls(inputs.arrays);
      for (size_t i = 0; i < kernels.size(); ++i) kernels[i].back().push_back(times[i]);
    } while (watch.seconds() < seconds &&
             whole.back().size() * (kernels.size() + 1) < kMostSamples);
  }

  Rounds whole;
  std::vector<Rounds> kernels;
  MeasuredInputs inputs;

 private:
  LoadedModel model_;
};

/// The builds take turns, so that all see the same machine.
void time_in_turns(std::deque<Runner>& runners, double seconds) {
  runners.front().warm_up(kWarmUpShare * seconds);
  const Stopwatch watch;
  const double limit = 1.5 * seconds * static_cast<double>(runners.size());
  for (int round = 0; round < kRounds && (round < kFewestRounds || watch.seconds() < limit);
       ++round) {
    for (Runner& runner : runners) {
      if (runners.size() > 1) runner.warm_up(0);
      runner.run_round(seconds / kRounds);
    }
  }
}

/// Adds the same kernels with their default schedules, and then the model with no records at all.
void add_untuned(std::deque<Runner>& runners, const ModelPlan& plan, const Target& target,
                 ModelOptions options) {
  options.database.clear();
  options.listings = {};
  options.dump_folder.clear();
  runners.emplace_back(plan, build_model(plan, target, options), options);
  const ModelPlan untuned = with_estimated_sizes(plan_model(options, target), options);
  runners.emplace_back(untuned, build_model(untuned, target, options), options);
}

std::vector<KernelFigures> describe_kernels(const ModelPlan& plan, const Build& build) {
  std::vector<KernelFigures> all;
  std::map<size_t, size_t> firsts;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const size_t code = build.model.calls[i].kernel;
    const KernelSchedules& schedules = build.schedules[code];
    KernelFigures figures{.bytes = least_traffic(plan.kernels[i].program),
                          .origin = schedules.origins[schedules.typical()],
                          .same_as = firsts.try_emplace(code, i).first->second};
    if (figures.same_as == i) {
      const Schedule& schedule = schedules.typical_schedule();
      const Function loops = lower(schedule, fmt::format("kernel_{}", i)).function;
      figures.tile = tile_text(loops);
      figures.steps = map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
      figures.loops = to_string(loops);
    } else {
      figures.tile = all[figures.same_as].tile;
    }
    all.push_back(std::move(figures));
  }
  return all;
}

DeclaredPort describe_input(const Port& port) {
  const auto estimated = [](const Index& extent) { return Index(estimate(extent)); };
  return {port.name, describe_type(port.tensor.type(), map_each(port.tensor.shape(), estimated))};
}

SampleFigures figures_of(const Runner& runner, const ModelPlan& plan,
                         std::vector<NamedSize> sizes) {
  return {
      std::move(sizes), summarize_runs(runner.whole), total_operations(summarize_kernels(plan)),
      map_each(runner.kernels, [](const Rounds& times) { return summarize_runs(times).median; })};
}

/// The one build at each sample. `largest` has run at the first.
std::vector<SampleFigures> time_samples(const ModelPlan& plan, const Build& build,
                                        const ModelOptions& options, const Runner& largest,
                                        double seconds) {
  if (plan.samples.size() < 2) return {};
  std::vector<SampleFigures> all;
  for (size_t i = plan.samples.size(); i-- > 1;) {
    const ModelPlan sampled = at_sample(plan, plan.samples[i]);
    std::deque<Runner> runners;
    runners.emplace_back(sampled, build, options, plan.samples[i]);
    time_in_turns(runners, seconds);
    all.push_back(figures_of(runners.front(), sampled, build.summary.samples[i]));
  }
  all.push_back(figures_of(largest, plan, build.summary.samples.front()));
  return all;
}

/// Reading a kernel's code takes as long as compiling it, so those with next to no time are left
/// out.
void add_findings(const ModelPlan& plan, const Build& build, const Target& target,
                  BenchResult& result) {
  double model_bytes = 0;
  for (const auto* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports)
      model_bytes += static_cast<double>(estimate(port.tensor.bytes()));
  }
  std::map<size_t, double> seconds;
  for (const KernelFigures& figures : result.figures)
    seconds[figures.same_as] += figures.timing.median;
  for (const auto& [position, own] : seconds) {
    if (own < kLeastDiagnosedShare * result.summed_seconds()) continue;
    const Schedule& schedule =
        build.schedules[build.model.calls[position].kernel].typical_schedule();
    result.figures[position].findings =
        diagnose(plan.kernels[position], schedule, plan.nodes, model_bytes, target);
  }
}

void add_times(const std::deque<Runner>& runners, BenchResult& result) {
  const Runner& own = runners.front();
  result.timing = summarize_runs(own.whole);
  for (const std::vector<double>& round : own.whole) result.runs += round.size();
  for (size_t i = 0; i < result.figures.size(); ++i) {
    KernelFigures& figures = result.figures[i];
    figures.timing = summarize_runs(own.kernels[i]);
    const double seconds = figures.timing.median;
    const double least =
        result.roofline.least_seconds(result.kernels[i].operations, figures.peak, figures.bytes);
    figures.roofline_share = seconds > 0 ? least / seconds : 0;
    if (runners.size() > 1) figures.default_seconds = summarize_runs(runners[1].kernels[i]).median;
  }
  if (runners.size() > 1) result.untuned = summarize_runs(runners.back().whole);
}

}  // namespace

double BenchResult::operations() const { return total_operations(kernels); }

double BenchResult::summed_seconds() const {
  double total = 0;
  for (const KernelFigures& each : figures) total += each.timing.median;
  return total;
}

double BenchResult::roofline_share() const {
  double least = 0;
  for (const KernelFigures& each : figures) least += each.roofline_share * each.timing.median;
  return timing.median > 0 ? least / timing.median : 0;
}

BenchResult bench_model(const ModelOptions& given, const BenchOptions& bench) {
  const ModelOptions options = with_measured_sizes(given);
  if (!std::isfinite(bench.seconds) || bench.seconds < 0) {
    refuse("cannot time a model for {} seconds; give a positive number", bench.seconds);
  }
  const Target target = target_to_run(options.target, options.threads);
  const ModelPlan plan = with_estimated_sizes(plan_model(options, target), options);
  const Build build = build_model(plan, target, options);
  BenchResult result{.build = build.summary,
                     .kernels = summarize_kernels(plan),
                     .model = options.model.filename(),
                     .inputs = map_each(plan.inputs, describe_input),
                     .figures = describe_kernels(plan, build),
                     .machine = describe_machine(target),
                     .time = std::time(nullptr)};

  const bool compares =
      bench.compares_with_untuned &&
      std::ranges::count(result.figures, ScheduleOrigin::Tuned, &KernelFigures::origin) > 0;
  std::deque<Runner> runners;
  naming_model(options, [&] {
    runners.emplace_back(plan, build, options);
    if (compares) add_untuned(runners, plan, target, options);
    time_in_turns(runners, bench.seconds);
    result.samples = time_samples(plan, build, options, runners.front(), bench.seconds);
  });
  std::set<Op> dots;
  for (const Kernel& kernel : plan.kernels) dots.merge(dots_in(kernel.program));
  result.roofline = measure_roofline(target, result.machine, dots);
  for (size_t i = 0; i < plan.kernels.size(); ++i)
    result.figures[i].peak = result.roofline.peak_for(plan.kernels[i].program);
  add_times(runners, result);
  add_findings(plan, build, target, result);
  result.made_up_indices = runners.front().inputs.made_up_indices;
  if (compares) {
    const auto default_seconds = [](const KernelFigures& each) { return *each.default_seconds; };
    result.history =
        read_history(options.database, plan, target, map_each(result.figures, default_seconds));
  }
  write_listings_here(plan, build, options);
  return result;
}

}  // namespace tilewright
