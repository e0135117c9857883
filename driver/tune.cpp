#include "driver/tune.h"

#include "codegen/llvm/targets.h"
#include "driver/build_model.h"
#include "driver/listings.h"
#include "driver/plan_model.h"
#include "driver/stopwatch.h"

namespace tilewright {
namespace {

/// Plans a model for the tuner, and remembers each plan in the user's terms.
class Outliner {
 public:
  Outliner(const ModelOptions& options, const Target& target) : planner_(options, target) {}

  tuning::Plans plans() {
    return {planner_.digest(), [this](const tuning::Picks& picks) {
              const ModelPlan& plan = plan_for(picks);
              const auto program = [](const Kernel& kernel) { return kernel.program; };
              return tuning::PlanOutline{map_each(plan.kernels, program), plan.written, plan.forks,
                                         plan.views};
            }};
  }

  /// Valid until the next call.
  const ModelPlan& plan_for(const tuning::Picks& picks) {
    if (!last_ || last_->first != picks) last_.emplace(picks, planner_.plan(picks));
    return last_->second;
  }

  const std::vector<KernelSummary>& summaries(const tuning::Picks& picks) {
    if (!summaries_.contains(picks)) summaries_[picks] = summarize_kernels(plan_for(picks));
    return summaries_.at(picks);
  }

 private:
  ModelPlanner planner_;
  std::optional<std::pair<tuning::Picks, ModelPlan>> last_;
  std::map<tuning::Picks, std::vector<KernelSummary>> summaries_;
};

std::map<std::string, int> changes_in(const ModelPlan& plan, const tuning::Picks& picks) {
  std::map<std::string, int> changes;
  for (const tuning::Fork& fork : plan.forks) {
    if (picks.contains(fork.key)) changes[fork.topic() + " " + picks.at(fork.key)] += fork.places;
  }
  return changes;
}

std::vector<std::string> warnings_of(const TuneStatus& status) {
  using tuning::Verdict;
  std::vector<std::string> warnings;
  for (const auto& [verdict, what] :
       {std::pair{Verdict::Unbuilt, "could not be built"},
        {Verdict::Crashed, "crashed"},
        {Verdict::Overdue, "ran past the time limit"},
        {Verdict::Wrong, "computed other results than the default"}}) {
    if (!status.failures.contains(verdict)) continue;
    warnings.push_back(fmt::format("{} of the candidates {}; none of those is used",
                                   status.failures.at(verdict), what));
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
                        outliner.summaries(status.picks)};
  };
  const tuning::Plans plans = outliner.plans();
  TuneOptions tuning{
      .target = target, .seconds = std::max(seconds - watch.seconds(), 0.0), .controls = controls};
  if (on_progress)
    tuning.on_status = [&](const TuneStatus& status) { on_progress(progress(status)); };
  const TuneStatus status = tune_plans(plans, database, tuning);

  TuneResult result{target,
                    progress(status),
                    status.kernels,
                    outliner.summaries(status.picks),
                    database.warnings(),
                    status.ending,
                    status.is_confirmed,
                    status.earlier_trials};
  const ModelPlan& plan = outliner.plan_for(status.picks);
  result.plan_changes = changes_in(plan, status.picks);
  append(result.warnings, plan.warnings);
  append(result.warnings, warnings_of(status));
  if (wants_listings(options))
    write_listings_here(plan, build_model(plan, target, options), options);
  return result;
}

}  // namespace tilewright
