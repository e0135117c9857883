#include "autotune/search/screening.h"

#include "autotune/measure/statistics.h"
#include "autotune/search/training_set.h"
#include "autotune/tasks/task_scheduler.h"
#include "codegen/workers.h"
#include "runtime/team.h"

namespace tilewright::tuning {
namespace {

constexpr size_t kTrialsPerKernel = 2;
constexpr size_t kTrialsPerCore = 4;
/// Each further entry costs a run of the whole model in each repeat.
constexpr size_t kMostEntriesPerKernel = 4;
constexpr int kRepeats = 3;
/// A candidate that is this much slower in its first run is dropped.
constexpr double kClearLoss = 1.15;
constexpr size_t kShortlistLength = 3;
constexpr size_t kMostSamples = 4000;
/// The model is trained again once there are this many times as many trials.
constexpr double kRetrainingGrowth = 1.15;

std::vector<size_t> schedule_round(const PlanInstance& instance, size_t most_trials) {
  const auto is_open = [&](const Task* task) {
    return !task->is_fixed && !task->population->is_exhausted() &&
           task->population->trials().size() < most_trials;
  };
  const auto open = static_cast<size_t>(std::ranges::count_if(instance.distinct, is_open));
  const size_t count = std::max(kTrialsPerKernel * open, kTrialsPerCore * tw_available_cores());
  const size_t room = std::max(kMostEntriesPerKernel, count / std::max<size_t>(open, 1));
  const auto statistics = [&](const Task* task) {
    const auto uses = static_cast<double>(instance.uses.at(task).size());
    return TaskStatistics{.seconds = task->seconds * uses,
                          .operations = task->kernel.operation_count() * uses,
                          .trials = task->is_fixed ? 0 : task->population->trials().size(),
                          .trials_since_gain = task->trials_since_gain,
                          .build_seconds = task->build_seconds,
                          .room = is_open(task) ? room : 0};
  };
  return schedule_trials(map_each(instance.distinct, statistics), count);
}

}  // namespace

bool Screening::run(PlanInstance& instance, double until, size_t most_trials) {
  const std::vector<size_t> counts = schedule_round(instance, most_trials);
  const size_t slots = counts.empty() ? 0 : std::ranges::max(counts);
  if (slots == 0) return false;
  const double now = session_.budget.elapsed();
  const double timing = instance.seconds() * static_cast<double>((slots + 2) * (1 + kRepeats));
  const double building_end = std::max(until - timing, (now + until) / 2);
  std::vector<Entry> entries =
      build(instance, propose(instance, counts, (now + building_end) / 2), building_end);

  measure(instance, entries, 1, until);
  const auto losers = std::ranges::partition(entries, [](const Entry& entry) {
    return entry.candidate->status == TrialStatus::Timed && median(entry.ratios) < kClearLoss;
  });
  record(losers);
  entries.erase(losers.begin(), losers.end());
  try {
    if (session_.budget.is_before(until)) measure(instance, entries, kRepeats, until);
  } catch (const Abandoned&) {
    record(entries);
    throw;
  }
  record(entries);
  return true;
}

std::vector<std::vector<Candidate>> Screening::propose(const PlanInstance& instance,
                                                       const std::vector<size_t>& counts,
                                                       double until) {
  const std::vector<Task*>& tasks = instance.distinct;
  std::vector<std::pair<Task*, Choices>> offspring;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (counts[i] == 0) continue;
    for (Choices& each : tasks[i]->population->breed(counts[i])) {
      offspring.emplace_back(tasks[i], std::move(each));
    }
  }
  std::vector<std::optional<Candidate>> candidates(offspring.size());
  for_each_in_parallel(1 + offspring.size(), [&](size_t job) {
    if (job == 0) {
      train(instance);
      return;
    }
    const auto& [task, choices] = offspring[job - 1];
    if (!session_.budget.is_before(until)) return;
    candidates[job - 1] = make_candidate(task->kernel, session_.options.target, choices);
  });
  for (size_t i = 0; i < candidates.size(); ++i)
    offspring[i].first->population->admit(std::move(candidates[i]));

  std::vector<std::vector<Candidate>> selected(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (counts[i] > 0) selected[i] = tasks[i]->population->select(counts[i], model_);
  }
  return selected;
}

void Screening::train(const PlanInstance& instance) {
  const std::vector<Record>& trials = session_.database.trials();
  const double due = std::min(kRetrainingGrowth * static_cast<double>(trials_at_training_),
                              static_cast<double>(trials_at_training_) + (0.1 * kMostSamples));
  if (session_.options.controls.search != Search::Guided ||
      static_cast<double>(trials.size()) < due)
    return;
  trials_at_training_ = trials.size();
  const auto wanted =
      map_each(instance.distinct, [](const Task* task) { return task->untuned->features; });
  model_ = CostModel(choose_training_sets(trials, session_.options.target, wanted, kMostSamples));
}

/// Every kernel's first choice is built before any second, in case time runs out.
std::vector<Screening::Entry> Screening::build(
    const PlanInstance& instance, const std::vector<std::vector<Candidate>>& candidates,
    double until) {
  std::multimap<size_t, std::pair<Task*, const Candidate*>> by_rank;
  for (size_t i = 0; i < candidates.size(); ++i) {
    for (size_t rank = 0; rank < candidates[i].size(); ++rank) {
      by_rank.insert({rank, {instance.distinct[i], &candidates[i][rank]}});
    }
  }
  const auto jobs = map_each(by_rank, [](const auto& entry) { return entry.second; });
  std::vector<std::optional<CandidatePtr>> built(jobs.size());
  for_each_in_parallel(jobs.size(), [&](size_t i) {
    const auto& [task, candidate] = jobs[i];
    if (session_.budget.is_before(until - task->build_seconds)) built[i] = task->build(*candidate);
  });
  std::vector<Entry> entries;
  std::vector<Record> unbuilt;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const auto& [task, candidate] = jobs[i];
    if (built[i] && *built[i]) entries.push_back({task, *built[i]});
    if (built[i] && !*built[i])
      unbuilt.push_back(task->trial_record(*candidate, TrialStatus::Unbuilt, 1));
  }
  session_.add_trials(std::move(unbuilt));
  return entries;
}

void Screening::measure(PlanInstance& instance, std::vector<Entry>& entries, int repeats,
                        double until) {
  if (entries.empty()) return;
  std::vector<Assignment> assignments{Assignment(instance)};
  std::unordered_map<const Task*, size_t> entered;
  const auto slots = map_each(entries, [&](const Entry& entry) {
    const size_t slot = ++entered[entry.task];
    if (slot == assignments.size()) assignments.emplace_back(instance);
    assignments[slot].enter(*entry.task, entry.candidate);
    return slot;
  });
  const std::vector<Repeats> times = session_.measurer.time(std::move(assignments), repeats, until);
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const size_t use : instance.uses.at(entries[i].task)) {
      append(entries[i].ratios,
             ratios_of(seconds_at(times[slots[i]], {use}), seconds_at(times[0], {use})));
    }
  }
}

void Screening::record(std::span<const Entry> entries) {
  std::vector<Record> trials;
  for (const auto& [task, candidate, ratios] : entries) {
    candidate->relative = median(ratios) * task->best->relative;
    trials.push_back(task->trial_record(*candidate));
    if (candidate->status != TrialStatus::Timed || candidate->relative >= task->best->relative)
      continue;
    std::vector<CandidatePtr>& shortlist = task->shortlist;
    shortlist.push_back(candidate);
    std::ranges::sort(shortlist, {}, &BuiltCandidate::relative);
    shortlist.resize(std::min(shortlist.size(), kShortlistLength));
  }
  session_.add_trials(std::move(trials));
}

void Screening::measure_inherited(PlanInstance& instance, double until) {
  std::vector<Entry> unknown;
  for (Task* task : instance.distinct) {
    BuiltCandidate& best = *task->best;
    if (!best.is_inherited) continue;
    const TrialRecord* trial = task->population->find(best.code);
    if (trial == nullptr) {
      unknown.push_back({task, task->untuned});
      continue;
    }
    best.relative = trial->relative;
    const std::optional<Candidate> candidate =
        make_candidate(task->kernel, session_.options.target, Choices(trial->config));
    if (candidate) task->population->move_to(*candidate);
  }
  measure(instance, unknown, kRepeats, until);
  for (const Entry& entry : unknown) {
    if (entry.task->best->is_inherited) entry.task->best->relative = 1 / median(entry.ratios);
  }
}

}  // namespace tilewright::tuning
