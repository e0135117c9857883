#include "driver/commands/tune.h"

#include "autotune/tuner.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/stopwatch.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"

namespace tilewright {
namespace {

/// Plans a model for the tuner, and remembers each plan in the user's terms.
class Outliner {
 public:
  Outliner(const ModelOptions& options, const Target& target) : planner_(options, target) {}

  tuning::Plans plans() {
    const auto outline = [this](const tuning::PlanConfig& config) {
      const ModelPlan& plan = plan_for(config);
      const auto program = [](const Kernel& kernel) { return kernel.program; };
      return tuning::PlanOutline{map_each(plan.kernels, program), plan.user_schedules, plan.knobs,
                                 plan.views};
    };
    return {planner_.digest(), outline};
  }

  /// The reference is valid until the next call.
  const ModelPlan& plan_for(const tuning::PlanConfig& config) {
    if (!last_ || last_->first != config) last_.emplace(config, planner_.plan(config));
    return last_->second;
  }

  const std::vector<KernelSummary>& summaries(const tuning::PlanConfig& config) {
    if (!summaries_.contains(config)) summaries_[config] = summarize_kernels(plan_for(config));
    return summaries_.at(config);
  }

 private:
  ModelPlanner planner_;
  std::optional<std::pair<tuning::PlanConfig, ModelPlan>> last_;
  std::map<tuning::PlanConfig, std::vector<KernelSummary>> summaries_;
};

std::map<std::string, int> changes_in(const ModelPlan& plan, const tuning::PlanConfig& config) {
  std::map<std::string, int> changes;
  for (const tuning::PlanKnob& knob : plan.knobs) {
    if (config.contains(knob.key)) changes[knob.topic() + " " + config.at(knob.key)] += knob.places;
  }
  return changes;
}

std::vector<std::string> warnings_of(const TuneStatus& status) {
  using tuning::TrialStatus;
  std::vector<std::string> warnings;
  for (const auto& [outcome, what] :
       {std::pair{TrialStatus::Unbuilt, "could not be built"},
        {TrialStatus::Crashed, "crashed"},
        {TrialStatus::Overdue, "ran past the time limit"},
        {TrialStatus::Wrong, "computed other results than the default"}}) {
    if (!status.failures.contains(outcome)) continue;
    warnings.push_back(fmt::format("{} of the candidates {}; none of those is used",
                                   status.failures.at(outcome), what));
  }
  if (status.ending == TuneEnding::TimeIsUp && !status.is_confirmed) {
    warnings.emplace_back(
        "there was too little time to compare the whole model with its untuned self; repeat the "
        "command with a longer --time");
  }
  return warnings;
}

}  // namespace

TuneResult tune_model(const ModelOptions& options, double seconds,
                      const std::function<void(const TuneProgress&)>& on_progress,
                      const TuneControls& controls) {
  const Stopwatch watch;
  if (!options.optimize) refuse("-O0 uses plain schedules, which leaves nothing to tune; drop it");
  if (options.database.empty()) refuse("tuning needs a file for its records; name one with --db");
  const Target target = target_to_run(options.target, options.threads);
  Outliner outliner(options, target);
  outliner.summaries({});  // A model that cannot be planned leaves no new file behind.
  check_is_no_source(options.database, {options.model});
  check_is_no_source(options.database, outliner.plan_for({}).data_files);
  Database database(options.database, /*may_be_new=*/true);

  const auto progress = [&](const TuneStatus& status) {
    return TuneProgress{watch.seconds(),
                        status.trials,
                        status.untuned_seconds,
                        status.best_seconds,
                        std::max(seconds - watch.seconds(), 0.0),
                        status.kernels,
                        outliner.summaries(status.config)};
  };
  const tuning::Plans plans = outliner.plans();
  TuneOptions tuning{
      .target = target, .seconds = std::max(seconds - watch.seconds(), 0.0), .controls = controls};
  if (on_progress)
    tuning.on_status = [&](const TuneStatus& status) { on_progress(progress(status)); };
  const TuneStatus status = tune_plans(plans, database, tuning);

  TuneResult result{target,        progress(status),    database.warnings(),
                    status.ending, status.is_confirmed, status.earlier_trials};
  const ModelPlan& plan = outliner.plan_for(status.config);
  result.plan_changes = changes_in(plan, status.config);
  append(result.warnings, plan.warnings);
  append(result.warnings, warnings_of(status));
  if (wants_listings(options))
    write_listings_here(plan, build_model(plan, target, options), options);
  return result;
}

}  // namespace tilewright
