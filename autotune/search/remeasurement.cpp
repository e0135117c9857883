#include "autotune/search/remeasurement.h"

#include "autotune/measure/statistics.h"
#include "codegen/workers.h"

namespace tilewright::tuning {
namespace {

/// A challenger has taken at most this share of the best's time, and a winner does so for certain.
constexpr double kPromising = 0.99;
constexpr double kWinning = 0.997;
/// Challengers that are not ahead after the first repeats drop out.
constexpr int kFirstRepeats = 3;
constexpr int kLastRepeats = 6;
constexpr size_t kFewestRepeats = 5;

struct Challenger {
  Task* task;
  CandidatePtr candidate;
  /// For each use in each repeat: the challenger's time, and what the next kernel loses by it, both
  /// over the time of the best schedule.
  std::vector<double> ratios = {};
  std::vector<double> passed_on = {};
  size_t repeats = 0;

  /// The next kernel's noise may dwarf this one's time, so only what stands out from it counts.
  [[nodiscard]] double ratio() const {
    if (passed_on.empty()) return median(ratios);
    const double change = median(passed_on);
    const double noise = 1.5 * error_of_median(passed_on);
    return median(ratios) +
           std::max(change - std::clamp(change, -noise, noise), -0.5 * median(ratios));
  }
};

/// The trial may come from another session, and then has to be built.
const TrialRecord* most_promising(const Task& task) {
  const TrialRecord* found = nullptr;
  if (task.is_fixed) return found;
  for (const TrialRecord& trial : task.population->trials()) {
    if (trial.status != TrialStatus::Timed || task.remeasured.contains(trial.code)) continue;
    if (trial.relative < (found != nullptr ? found->relative : kPromising * task.best->relative)) {
      found = &trial;
    }
  }
  return found;
}

CandidatePtr candidate_for(Task& task, const TrialRecord& trial, const Target& target) {
  task.remeasured.insert(trial.code);
  const auto kept = std::ranges::find(task.shortlist, trial.code,
                                      [](const CandidatePtr& each) { return each->code; });
  if (kept != task.shortlist.end()) {
    CandidatePtr candidate = *kept;
    task.shortlist.erase(kept);
    return candidate;
  }
  // In another release, the same config may give other code.
  const std::optional<Candidate> candidate =
      make_candidate(task.kernel, target, Choices(trial.config));
  return candidate && candidate->code == trial.code ? task.build(*candidate) : nullptr;
}

bool is_beside(const Assignment& assignment, const Task& task) {
  const std::vector<Task*>& tasks = assignment.instance->tasks;
  const auto is_changed = [&](size_t i) {
    return i < tasks.size() && assignment.candidates[i] != tasks[i]->best;
  };
  return std::ranges::any_of(assignment.instance->uses.at(&task), [&](size_t use) {
    return is_changed(use - 1) || is_changed(use + 1);
  });
}

void measure(Session& session, PlanInstance& instance, std::vector<Challenger>& challengers,
             int repeats, double until) {
  if (challengers.empty() || !session.budget.is_before(until)) return;
  std::vector<Assignment> assignments{Assignment(instance)};
  const auto slots = map_each(challengers, [&](const Challenger& challenger) {
    size_t slot = 1;
    while (slot < assignments.size() && is_beside(assignments[slot], *challenger.task)) ++slot;
    if (slot == assignments.size()) assignments.emplace_back(instance);
    assignments[slot].enter(*challenger.task, challenger.candidate);
    return slot;
  });
  const std::vector<Repeats> times = session.measurer.time(std::move(assignments), repeats, until);
  for (size_t i = 0; i < challengers.size(); ++i) {
    Challenger& challenger = challengers[i];
    for (size_t repeat = 0; repeat < times[0].size(); ++repeat, ++challenger.repeats) {
      const std::vector<double>& before = times[0][repeat];
      const std::vector<double>& after = times[slots[i]][repeat];
      for (const size_t use : instance.uses.at(challenger.task)) {
        challenger.ratios.push_back(after[use] / before[use]);
        const size_t next = use + 1;
        if (next == before.size() || instance.tasks[next] == challenger.task) continue;
        challenger.passed_on.push_back((after[next] - before[next]) / before[use]);
      }
    }
  }
}

void judge(Session& session, const Challenger& challenger, double until) {
  const auto& [task, candidate, ratios, passed_on, repeats] = challenger;
  if (repeats == 0) return;
  // The sum, not the kernel's own time, is what parents are chosen by and the model learns.
  candidate->relative = challenger.ratio() * task->best->relative;
  const bool is_ahead = candidate->status == TrialStatus::Timed && repeats >= kFewestRepeats &&
                        challenger.ratio() + error_of_median(ratios) < kWinning;
  const bool wins =
      is_ahead && session.budget.is_before(until) && session.measurer.check(*task, *candidate);
  session.record_trials({task->trial_record(*candidate)});
  if (!wins) return;
  task->promote(candidate);
  task->record_best(session.database);
}

}  // namespace

bool remeasure(Session& session, PlanInstance& instance, double until) {
  const auto trials =
      map_each(instance.distinct, [](const Task* task) { return most_promising(*task); });
  if (std::ranges::count(trials, nullptr) == std::ssize(trials)) return false;
  std::vector<Challenger> challengers(trials.size());
  for_each_in_parallel(trials.size(), [&](size_t i) {
    Task* task = instance.distinct[i];
    if (trials[i] == nullptr || !session.budget.is_before(until)) return;
    challengers[i] = {task, candidate_for(*task, *trials[i], session.options.target)};
  });
  std::erase_if(challengers, [](const Challenger& each) { return !each.candidate; });

  measure(session, instance, challengers, kFirstRepeats, until);
  std::erase_if(challengers, [&](const Challenger& each) {
    const bool is_out =
        each.repeats == 0 || each.candidate->status != TrialStatus::Timed || each.ratio() > 1;
    if (is_out) judge(session, each, until);
    return is_out;
  });
  // Checking the winners takes time too.
  measure(session, instance, challengers, kLastRepeats,
          (session.budget.elapsed() + (3 * until)) / 4);
  for (const Challenger& challenger : challengers) judge(session, challenger, until);
  return true;
}

}  // namespace tilewright::tuning
