#include "autotune/search/validation.h"

#include <numeric>

#include "autotune/measure/statistics.h"
#include "autotune/search/regions.h"

namespace tilewright::tuning {
namespace {

constexpr double kWantedRepeats = 15;
constexpr int kMostRepeats = 400;
/// With fewer repeats, the validation could throw away by chance what took minutes to find.
constexpr size_t kFewestRepeats = 5;
/// What an earlier session confirmed is given up only if it loses by this much.
constexpr double kClearLoss = 1.02;

std::vector<double> totals(const Repeats& repeats) {
  return map_each(repeats,
                  [](const auto& repeat) { return std::reduce(repeat.begin(), repeat.end()); });
}

/// Puts the times of the kernels that take over in the place of those that lost.
void replace(std::vector<double>& whole, const std::vector<double>& lost,
             const std::vector<double>& taken) {
  for (size_t repeat = 0; repeat < whole.size(); ++repeat)
    whole[repeat] += taken[repeat] - lost[repeat];
}

bool loses(const std::vector<double>& ratios, bool is_inherited) {
  if (ratios.size() < kFewestRepeats) return false;
  return is_inherited ? median(ratios) - error_of_median(ratios) > kClearLoss : median(ratios) > 1;
}

}  // namespace

double validation_seconds(const PlanInstance& instance) {
  const double assignments = instance.config.empty() ? 2 : 3;
  return std::max(assignments * (kWantedRepeats + 2) * instance.default_seconds(), 0.5);
}

void validate(Session& session, PlanSearch& plan, double until) {
  PlanInstance& instance = plan.instance();
  const std::unique_ptr<PlanInstance> untuned =
      instance.config.empty() ? nullptr : session.instantiate({});
  std::vector<Assignment> assignments{Assignment(instance), Assignment(instance, &Task::untuned)};
  if (untuned) assignments.emplace_back(*untuned, &Task::untuned);
  const bool is_resumed = session.status.earlier_trials > session.status.trials;
  const std::vector<Repeats> times = session.measurer.time(assignments, kMostRepeats, until);

  Repeats tuned = times.front();
  for (Task* task : instance.distinct) {
    if (task->best == task->untuned) continue;
    const std::vector<size_t>& uses = instance.uses.at(task);
    const auto ratios = ratios_of(seconds_at(tuned, uses), seconds_at(times[1], uses));
    task->best->relative = median(ratios);
    if (!loses(ratios, task->best->is_inherited)) continue;
    task->promote(task->untuned);
    for (size_t repeat = 0; repeat < tuned.size(); ++repeat) {
      for (const size_t use : uses) tuned[repeat][use] = times[1][repeat][use];
    }
  }
  std::vector<double> whole = totals(tuned);
  PlanConfig config = instance.config;
  for (const Region& region : untuned ? find_regions(instance, *untuned) : std::vector<Region>()) {
    const std::vector<double> ours = seconds_at(tuned, region.before);
    const std::vector<double> theirs = seconds_at(times.back(), region.after);
    if (!loses(ratios_of(ours, theirs), is_resumed)) continue;
    config = with_region(config, region, {});
    replace(whole, ours, theirs);
  }

  const std::vector<double> baseline = totals(times.back());
  if (loses(ratios_of(whole, baseline), is_resumed)) {
    config.clear();
    whole = baseline;
    for (Task* task : (untuned ? *untuned : instance).distinct) {
      if (task->best != task->untuned) task->promote(task->untuned);
    }
  }
  const bool is_untuned =
      config.empty() && Assignment(instance).candidates == assignments[1].candidates;
  const double relative = is_untuned ? 1 : median(ratios_of(whole, baseline));
  session.status.untuned_seconds = median(baseline);
  session.status.best_seconds = relative * median(baseline);
  session.status.is_confirmed = whole.size() >= kFewestRepeats;
  if (config != instance.config) plan.adopt(config);
  plan.record(relative);
}

}  // namespace tilewright::tuning
