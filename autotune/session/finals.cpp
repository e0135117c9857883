#include "autotune/session/finals.h"

#include "autotune/statistics.h"
#include "codegen/workers.h"

namespace tilewright::tuning {
namespace {

/// A finalist has taken at most this share of the best's time, and a winner does so for certain.
constexpr double kPromising = 0.99;
constexpr double kWinning = 0.997;
/// Those that are not ahead after the first laps drop out.
constexpr int kFirstLaps = 3;
constexpr int kLastLaps = 6;
constexpr size_t kFewestLaps = 5;

struct Finalist {
  Task* task;
  ContenderPtr contender;
  /// For each use in each lap: its time over the best's, and what the next kernel loses, likewise.
  std::vector<double> ratios = {};
  std::vector<double> passed_on = {};
  size_t laps = 0;

  /// The next kernel's noise may dwarf this one's time, so only what stands out from it counts.
  [[nodiscard]] double ratio() const {
    if (passed_on.empty()) return median(ratios);
    const double change = median(passed_on);
    const double noise = 1.5 * error_of_median(passed_on);
    return median(ratios) +
           std::max(change - std::clamp(change, -noise, noise), -0.5 * median(ratios));
  }
};

/// It may come from another session, and then has to be built.
const TrialRecord* most_promising(const Task& task) {
  const TrialRecord* found = nullptr;
  if (task.is_fixed) return found;
  for (const TrialRecord& trial : task.population->trials()) {
    if (trial.verdict != Verdict::Timed || task.judged.contains(trial.code)) continue;
    if (trial.relative < (found != nullptr ? found->relative : kPromising * task.best->relative)) {
      found = &trial;
    }
  }
  return found;
}

ContenderPtr contender_for(Task& task, const TrialRecord& trial, const Target& target) {
  task.judged.insert(trial.code);
  const auto kept = std::ranges::find(task.hopefuls, trial.code,
                                      [](const ContenderPtr& each) { return each->point.code; });
  if (kept != task.hopefuls.end()) {
    ContenderPtr contender = *kept;
    task.hopefuls.erase(kept);
    return contender;
  }
  // In another release, the same answers may give other code.
  const std::optional<Point> point = locate(task.kernel, target, Choices(trial.answers));
  return point && point->code == trial.code ? task.build(*point) : nullptr;
}

bool is_beside(const Lineup& lineup, const Task& task) {
  const std::vector<Task*>& tasks = lineup.course->tasks;
  const auto is_changed = [&](size_t i) {
    return i < tasks.size() && lineup.contenders[i] != tasks[i]->best;
  };
  return std::ranges::any_of(lineup.course->uses.at(&task), [&](size_t use) {
    return is_changed(use - 1) || is_changed(use + 1);
  });
}

void race(Session& session, Course& course, std::vector<Finalist>& finalists, int laps,
          double until) {
  if (finalists.empty() || !session.budget.is_before(until)) return;
  std::vector<Lineup> lineups{Lineup(course)};
  const auto slots = map_each(finalists, [&](const Finalist& finalist) {
    size_t slot = 1;
    while (slot < lineups.size() && is_beside(lineups[slot], *finalist.task)) ++slot;
    if (slot == lineups.size()) lineups.emplace_back(course);
    lineups[slot].enter(*finalist.task, finalist.contender);
    return slot;
  });
  const std::vector<Laps> times = session.referee.time(std::move(lineups), laps, until);
  for (size_t i = 0; i < finalists.size(); ++i) {
    Finalist& finalist = finalists[i];
    for (size_t lap = 0; lap < times[0].size(); ++lap, ++finalist.laps) {
      const std::vector<double>& before = times[0][lap];
      const std::vector<double>& after = times[slots[i]][lap];
      for (const size_t use : course.uses.at(finalist.task)) {
        finalist.ratios.push_back(after[use] / before[use]);
        const size_t next = use + 1;
        if (next == before.size() || course.tasks[next] == finalist.task) continue;
        finalist.passed_on.push_back((after[next] - before[next]) / before[use]);
      }
    }
  }
}

void judge(Session& session, const Finalist& finalist, double until) {
  const auto& [task, contender, ratios, passed_on, laps] = finalist;
  if (laps == 0) return;
  // The sum, not the kernel's own time, is what parents are chosen by and the model learns.
  contender->relative = finalist.ratio() * task->best->relative;
  const bool is_ahead = contender->verdict == Verdict::Timed && laps >= kFewestLaps &&
                        finalist.ratio() + error_of_median(ratios) < kWinning;
  const bool wins =
      is_ahead && session.budget.is_before(until) && session.referee.check(*task, *contender);
  session.record_trials({task->trial_record(*contender)});
  if (!wins) return;
  task->promote(contender);
  task->record_best(session.database);
}

}  // namespace

bool run_finals(Session& session, Course& course, double until) {
  const auto trials =
      map_each(course.distinct, [](const Task* task) { return most_promising(*task); });
  if (std::ranges::count(trials, nullptr) == std::ssize(trials)) return false;
  std::vector<Finalist> finalists(trials.size());
  for_each_in_parallel(trials.size(), [&](size_t i) {
    Task* task = course.distinct[i];
    if (trials[i] == nullptr || !session.budget.is_before(until)) return;
    finalists[i] = {task, contender_for(*task, *trials[i], session.options.target)};
  });
  std::erase_if(finalists, [](const Finalist& each) { return !each.contender; });

  race(session, course, finalists, kFirstLaps, until);
  std::erase_if(finalists, [&](const Finalist& each) {
    const bool is_out =
        each.laps == 0 || each.contender->verdict != Verdict::Timed || each.ratio() > 1;
    if (is_out) judge(session, each, until);
    return is_out;
  });
  // Checking the winners takes time too.
  race(session, course, finalists, kLastLaps, (session.budget.elapsed() + (3 * until)) / 4);
  for (const Finalist& finalist : finalists) judge(session, finalist, until);
  return true;
}

}  // namespace tilewright::tuning
