#include "autotune/session/heats.h"

#include "autotune/search/allotment.h"
#include "autotune/search/experience.h"
#include "autotune/statistics.h"
#include "codegen/workers.h"
#include "runtime/team.h"

namespace tilewright::tuning {
namespace {

constexpr size_t kTrialsPerKernel = 2;
constexpr size_t kTrialsPerCore = 4;
/// Each more costs a run of the whole model in each lap.
constexpr size_t kMostEntriesPerKernel = 4;
constexpr int kLaps = 3;
/// One that is this much slower in its first run is dropped.
constexpr double kClearLoss = 1.15;
constexpr size_t kHopefulsKept = 3;
constexpr size_t kMostSamples = 4000;
/// The model is trained again once there are this many times as many trials.
constexpr double kRetrainingGrowth = 1.15;

std::vector<size_t> allot(const Course& course, size_t most_trials) {
  const auto is_open = [&](const Task* task) {
    return !task->is_fixed && !task->population->is_exhausted() &&
           task->population->trials().size() < most_trials;
  };
  const auto open = static_cast<size_t>(std::ranges::count_if(course.distinct, is_open));
  const size_t count = std::max(kTrialsPerKernel * open, kTrialsPerCore * tw_available_cores());
  const size_t room = std::max(kMostEntriesPerKernel, count / std::max<size_t>(open, 1));
  const auto prospect = [&](const Task* task) {
    const auto uses = static_cast<double>(course.uses.at(task).size());
    return Prospect{.seconds = task->seconds * uses,
                    .operations = task->kernel.operation_count() * uses,
                    .trials = task->is_fixed ? 0 : task->population->trials().size(),
                    .trials_since_gain = task->trials_since_gain,
                    .build_seconds = task->build_seconds,
                    .room = is_open(task) ? room : 0};
  };
  return allot_trials(map_each(course.distinct, prospect), count);
}

}  // namespace

bool Heats::run(Course& course, double until, size_t most_trials) {
  const std::vector<size_t> counts = allot(course, most_trials);
  const size_t slots = counts.empty() ? 0 : std::ranges::max(counts);
  if (slots == 0) return false;
  const double now = session_.budget.elapsed();
  const double timing = course.seconds() * static_cast<double>((slots + 2) * (1 + kLaps));
  const double building_end = std::max(until - timing, (now + until) / 2);
  std::vector<Entry> entries =
      build(course, propose(course, counts, (now + building_end) / 2), building_end);

  race(course, entries, 1, until);
  const auto losers = std::ranges::partition(entries, [](const Entry& entry) {
    return entry.contender->verdict == Verdict::Timed && median(entry.ratios) < kClearLoss;
  });
  record(losers);
  entries.erase(losers.begin(), losers.end());
  try {
    if (session_.budget.is_before(until)) race(course, entries, kLaps, until);
  } catch (const Abandoned&) {
    record(entries);
    throw;
  }
  record(entries);
  return true;
}

std::vector<std::vector<Point>> Heats::propose(const Course& course,
                                               const std::vector<size_t>& counts, double until) {
  const std::vector<Task*>& tasks = course.distinct;
  std::vector<std::pair<Task*, Choices>> offspring;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (counts[i] == 0) continue;
    for (Choices& each : tasks[i]->population->breed(counts[i])) {
      offspring.emplace_back(tasks[i], std::move(each));
    }
  }
  std::vector<std::optional<Point>> points(offspring.size());
  for_each_in_parallel(1 + offspring.size(), [&](size_t job) {
    if (job == 0) {
      train(course);
      return;
    }
    const auto& [task, choices] = offspring[job - 1];
    if (!session_.budget.is_before(until)) return;
    points[job - 1] = locate(task->kernel, session_.options.target, choices);
  });
  for (size_t i = 0; i < points.size(); ++i)
    offspring[i].first->population->admit(std::move(points[i]));

  std::vector<std::vector<Point>> selected(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (counts[i] > 0) selected[i] = tasks[i]->population->select(counts[i], model_);
  }
  return selected;
}

void Heats::train(const Course& course) {
  const std::vector<Record>& trials = session_.database.trials();
  const double due = std::min(kRetrainingGrowth * static_cast<double>(trials_at_training_),
                              static_cast<double>(trials_at_training_) + (0.1 * kMostSamples));
  if (session_.options.controls.search != Search::Guided ||
      static_cast<double>(trials.size()) < due)
    return;
  trials_at_training_ = trials.size();
  const auto wanted =
      map_each(course.distinct, [](const Task* task) { return task->untuned->point.features; });
  model_ = CostModel(gather_experience(trials, session_.options.target, wanted, kMostSamples));
}

/// Every kernel's first choice is built before any second, in case time runs out.
std::vector<Heats::Entry> Heats::build(const Course& course,
                                       const std::vector<std::vector<Point>>& points,
                                       double until) {
  std::multimap<size_t, std::pair<Task*, const Point*>> by_rank;
  for (size_t i = 0; i < points.size(); ++i) {
    for (size_t rank = 0; rank < points[i].size(); ++rank) {
      by_rank.insert({rank, {course.distinct[i], &points[i][rank]}});
    }
  }
  const auto jobs = map_each(by_rank, [](const auto& entry) { return entry.second; });
  std::vector<std::optional<ContenderPtr>> built(jobs.size());
  for_each_in_parallel(jobs.size(), [&](size_t i) {
    const auto& [task, point] = jobs[i];
    if (session_.budget.is_before(until - task->build_seconds)) built[i] = task->build(*point);
  });
  std::vector<Entry> entries;
  std::vector<Record> unbuilt;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const auto& [task, point] = jobs[i];
    if (built[i] && *built[i]) entries.push_back({task, *built[i]});
    if (built[i] && !*built[i]) unbuilt.push_back(task->trial_record(*point, Verdict::Unbuilt, 1));
  }
  session_.add_trials(std::move(unbuilt));
  return entries;
}

void Heats::race(Course& course, std::vector<Entry>& entries, int laps, double until) {
  if (entries.empty()) return;
  std::vector<Lineup> lineups{Lineup(course)};
  std::unordered_map<const Task*, size_t> entered;
  const auto slots = map_each(entries, [&](const Entry& entry) {
    const size_t slot = ++entered[entry.task];
    if (slot == lineups.size()) lineups.emplace_back(course);
    lineups[slot].enter(*entry.task, entry.contender);
    return slot;
  });
  const std::vector<Laps> times = session_.referee.time(std::move(lineups), laps, until);
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const size_t use : course.uses.at(entries[i].task)) {
      append(entries[i].ratios,
             ratios_of(seconds_at(times[slots[i]], {use}), seconds_at(times[0], {use})));
    }
  }
}

void Heats::record(std::span<const Entry> entries) {
  std::vector<Record> trials;
  for (const auto& [task, contender, ratios] : entries) {
    contender->relative = median(ratios) * task->best->relative;
    trials.push_back(task->trial_record(*contender));
    if (contender->verdict != Verdict::Timed || contender->relative >= task->best->relative)
      continue;
    std::vector<ContenderPtr>& hopefuls = task->hopefuls;
    hopefuls.push_back(contender);
    std::ranges::sort(hopefuls, {}, &Contender::relative);
    hopefuls.resize(std::min(hopefuls.size(), kHopefulsKept));
  }
  session_.add_trials(std::move(trials));
}

void Heats::place_inherited(Course& course, double until) {
  std::vector<Entry> unknown;
  for (Task* task : course.distinct) {
    Contender& best = *task->best;
    if (!best.is_inherited) continue;
    const TrialRecord* trial = task->population->find(best.point.code);
    if (trial == nullptr) {
      unknown.push_back({task, task->untuned});
      continue;
    }
    best.relative = trial->relative;
    const std::optional<Point> point =
        locate(task->kernel, session_.options.target, Choices(trial->answers));
    if (point) task->population->move_to(*point);
  }
  race(course, unknown, kLaps, until);
  for (const Entry& entry : unknown) {
    if (entry.task->best->is_inherited) entry.task->best->relative = 1 / median(entry.ratios);
  }
}

}  // namespace tilewright::tuning
