#include "driver/commands/tune.h"

#include "autotune/tuner.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/measured_inputs.h"
#include "driver/commands/stopwatch.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"
#include "driver/compile/samples.h"

namespace tilewright {
namespace {

tuning::PlanOutline outline_of(const ModelPlan& plan, const std::vector<Array>& inputs) {
  const auto program = [](const Kernel& kernel) { return kernel.program; };
  tuning::PlanOutline outline{map_each(plan.kernels, program), plan.user_schedules, plan.knobs,
                              plan.views};
  for (size_t i = 0; i < inputs.size(); ++i) outline.data.emplace(plan.inputs[i].tensor, inputs[i]);
  return outline;
}

/// Plans a model for the tuner, and remembers each plan in the user's terms.
class Outliner {
 public:
  Outliner(const ModelOptions& options, const Target& target)
      : options_(options),
        planner_(options, target),
        target_(target),
        inputs_(measured_inputs(plan_for({}), options)) {}

  [[nodiscard]] const MeasuredInputs& inputs() const { return inputs_; }

  tuning::Plans plans() {
    return {planner_.digest(), [this](const tuning::PlanConfig& config) {
              return outline_of(plan_for(config), inputs_.arrays);
            }};
  }

  /// The one plan that the largest sample has settled on, at other sizes.
  tuning::Plans plans_at(const ModelPlan& sampled, const std::vector<NamedSize>& sizes) {
    std::string key = planner_.digest();
    for (const NamedSize& size : sizes) key += fmt::format(" {}", size.value);
    tuning::PlanOutline outline = outline_of(sampled, measured_inputs(sampled, options_).arrays);
    outline.knobs.clear();
    return {tuning::digest(key), [outline](const tuning::PlanConfig&) { return outline; }};
  }

  /// The reference is valid until the next call.
  const ModelPlan& plan_for(const tuning::PlanConfig& config) {
    if (!last_ || last_->first != config)
      last_.emplace(config, with_common_packing(planner_.plan(config), target_));
    return last_->second;
  }

  const std::vector<KernelSummary>& summaries(const tuning::PlanConfig& config) {
    if (!summaries_.contains(config)) summaries_[config] = summarize_kernels(plan_for(config));
    return summaries_.at(config);
  }

 private:
  const ModelOptions& options_;
  ModelPlanner planner_;
  Target target_;
  std::optional<std::pair<tuning::PlanConfig, ModelPlan>> last_;
  std::map<tuning::PlanConfig, std::vector<KernelSummary>> summaries_;
  MeasuredInputs inputs_;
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

TuneResult tune_model(const ModelOptions& given, double seconds,
                      const std::function<void(const TuneProgress&)>& on_progress,
                      const TuneControls& controls) {
  const Stopwatch watch;
  const ModelOptions options = with_measured_sizes(given);
  if (!options.optimize) refuse("-O0 uses plain schedules, which leaves nothing to tune; drop it");
  if (options.database.empty()) refuse("tuning needs a file for its records; name one with --db");
  const Target target = target_to_run(options.target, options.threads);
  Outliner outliner(options, target);
  outliner.summaries({});  // A model that cannot be planned leaves no new file behind.
  check_is_no_source(options.database, {options.model});
  check_is_no_source(options.database, outliner.plan_for({}).data_files);
  for (const auto& [name, file] : options.measured_inputs)
    check_is_no_source(options.database, {file});
  Database database(options.database, /*may_be_new=*/true);

  size_t sessions_left = outliner.plan_for({}).samples.size();
  int trials = 0;
  using Summaries = std::function<std::vector<KernelSummary>(const TuneStatus&)>;
  const auto run_session = [&](const tuning::Plans& plans, const Summaries& summaries) {
    const auto progress = [&](const TuneStatus& status) {
      return TuneProgress{watch.seconds(),
                          trials + status.trials,
                          status.untuned_seconds,
                          status.best_seconds,
                          std::max(seconds - watch.seconds(), 0.0),
                          status.kernels,
                          summaries(status)};
    };
    const double share =
        std::max(seconds - watch.seconds(), 0.0) / static_cast<double>(sessions_left--);
    TuneOptions tuning{.target = target, .seconds = share, .controls = controls};
    if (on_progress)
      tuning.on_status = [&](const TuneStatus& status) { on_progress(progress(status)); };
    const TuneStatus status = tune_plans(plans, database, tuning);
    std::pair outcome(status, progress(status));
    trials += status.trials;
    return outcome;
  };

  const auto [status, totals] = run_session(
      outliner.plans(), [&](const TuneStatus& now) { return outliner.summaries(now.config); });
  const ModelPlan& plan = outliner.plan_for(status.config);
  TuneResult result{target,
                    totals,
                    plan.warnings,
                    status.ending,
                    status.is_confirmed,
                    status.earlier_trials,
                    changes_in(plan, status.config)};
  result.made_up_indices = outliner.inputs().made_up_indices;
  result.samples = options.import.samples;
  append(result.warnings, warnings_of(status));
  for (size_t i = 1; i < plan.samples.size() && result.ending != TuneEnding::Stopped; ++i) {
    const ModelPlan sampled = at_sample(plan, plan.samples[i]);
    const std::vector<NamedSize> sizes = name_sizes(plan, plan.samples[i]);
    const TuneStatus other = run_session(outliner.plans_at(sampled, sizes), [&](const TuneStatus&) {
                               return summarize_kernels(sampled);
                             }).first;
    result.smaller.push_back(
        {sizes, other.untuned_seconds, other.best_seconds, other.is_confirmed});
    result.earlier_trials += other.earlier_trials;
    if (other.ending != TuneEnding::Converged) result.ending = other.ending;
    for (const std::string& warning : warnings_of(other)) add_once(result.warnings, warning);
  }
  result.totals.trials = trials;
  result.totals.elapsed_seconds = watch.seconds();
  result.warnings.insert(result.warnings.begin(), database.warnings().begin(),
                         database.warnings().end());
  if (wants_listings(options))
    write_listings_here(plan, build_model(plan, target, options), options);
  return result;
}

}  // namespace tilewright
