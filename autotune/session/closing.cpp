#include "autotune/session/closing.h"

#include <numeric>

#include "autotune/session/regions.h"
#include "autotune/statistics.h"

namespace tilewright::tuning {
namespace {

constexpr double kWantedLaps = 15;
constexpr int kMostLaps = 400;
/// With fewer, the race could throw away by chance what took minutes to find.
constexpr size_t kFewestLaps = 5;
/// What an earlier session confirmed is given up only if it loses by this much.
constexpr double kClearLoss = 1.02;

std::vector<double> totals(const Laps& laps) {
  return map_each(laps, [](const auto& lap) { return std::reduce(lap.begin(), lap.end()); });
}

/// Puts the times of the kernels that take over in the place of those that lost.
void replace(std::vector<double>& whole, const std::vector<double>& lost,
             const std::vector<double>& taken) {
  for (size_t lap = 0; lap < whole.size(); ++lap) whole[lap] += taken[lap] - lost[lap];
}

bool loses(const std::vector<double>& ratios, bool is_inherited) {
  if (ratios.size() < kFewestLaps) return false;
  return is_inherited ? median(ratios) - error_of_median(ratios) > kClearLoss : median(ratios) > 1;
}

}  // namespace

double closing_seconds(const Course& course) {
  const double lineups = course.picks.empty() ? 2 : 3;
  return std::max(lineups * (kWantedLaps + 2) * course.default_seconds(), 0.5);
}

void close_session(Session& session, PlanSearch& plan, double until) {
  Course& course = plan.course();
  const std::unique_ptr<Course> untuned = course.picks.empty() ? nullptr : session.lay_out({});
  std::vector<Lineup> lineups{Lineup(course), Lineup(course, &Task::untuned)};
  if (untuned) lineups.emplace_back(*untuned, &Task::untuned);
  const bool is_resumed = session.status.earlier_trials > session.status.trials;
  const std::vector<Laps> times = session.referee.time(lineups, kMostLaps, until);

  Laps tuned = times.front();
  for (Task* task : course.distinct) {
    if (task->best == task->untuned) continue;
    const std::vector<size_t>& uses = course.uses.at(task);
    const auto ratios = ratios_of(seconds_at(tuned, uses), seconds_at(times[1], uses));
    task->best->relative = median(ratios);
    if (!loses(ratios, task->best->is_inherited)) continue;
    task->promote(task->untuned);
    for (size_t lap = 0; lap < tuned.size(); ++lap) {
      for (const size_t use : uses) tuned[lap][use] = times[1][lap][use];
    }
  }
  std::vector<double> whole = totals(tuned);
  Picks picks = course.picks;
  for (const Region& region : untuned ? find_regions(course, *untuned) : std::vector<Region>()) {
    const std::vector<double> ours = seconds_at(tuned, region.before);
    const std::vector<double> theirs = seconds_at(times.back(), region.after);
    if (!loses(ratios_of(ours, theirs), is_resumed)) continue;
    picks = with_region(picks, region, {});
    replace(whole, ours, theirs);
  }

  const std::vector<double> baseline = totals(times.back());
  if (loses(ratios_of(whole, baseline), is_resumed)) {
    picks.clear();
    whole = baseline;
    for (Task* task : (untuned ? *untuned : course).distinct) {
      if (task->best != task->untuned) task->promote(task->untuned);
    }
  }
  const bool is_untuned = picks.empty() && Lineup(course).contenders == lineups[1].contenders;
  const double relative = is_untuned ? 1 : median(ratios_of(whole, baseline));
  session.status.untuned_seconds = median(baseline);
  session.status.best_seconds = relative * median(baseline);
  session.status.is_confirmed = whole.size() >= kFewestLaps;
  if (picks != course.picks) plan.adopt(picks);
  plan.record(relative);
}

}  // namespace tilewright::tuning
