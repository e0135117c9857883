// A session runs in rounds. Each compiles a few challengers for the kernels that take the most
// time, and races them against the current best inside the model. One that seems to win must win
// again, in a longer race, and compute the same result, before it takes over.
#include "autotune/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "autotune/explorer.h"
#include "autotune/kernel_key.h"
#include "autotune/testbed.h"
#include "codegen/workers.h"

namespace tilewright {
namespace {

constexpr size_t kChallengersPerRound = 3;
constexpr int kHeatLaps = 3;
constexpr int kFinalLaps = 7;
constexpr int kClosingLaps = 15;
/// A fast model runs more laps than that, until this much time has passed.
constexpr double kLeastRaceSeconds = 0.01;
/// A challenger must take at most this share of the best time. Less of a gain is noise.
constexpr double kWinningRatio = 0.99;
/// One that is this much slower in a lap drops out of the race.
constexpr double kHopelessRatio = 1.3;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Contender {
  Contender(const Program& kernel, Proposal proposal, const Target& target)
      : choices(std::move(proposal.choices)), code(kernel, std::move(proposal.schedule), target) {}

  Choices choices;
  Candidate code;
  /// For each lap of the last race: its time, divided by the best schedule's.
  std::vector<double> ratios;
  bool is_recorded = false;
};

/// The search for one distinct kernel.
struct Task {
  const Program& kernel;
  Explorer explorer;
  TunedKernel report;

  std::shared_ptr<Contender> untuned;
  std::shared_ptr<Contender> best;
  std::vector<std::shared_ptr<Contender>> challengers;
  /// Challengers that it is owed, in proportion to its time.
  double credit = 0;
  bool is_exhausted = false;
};

class Session {
 public:
  Session(const std::vector<Program>& kernels, Database& database, const TuneOptions& options)
      : database_(database), options_(options), testbed_(kernels, options.target.threads) {
    std::unordered_map<std::string, size_t> positions;
    for (size_t i = 0; i < kernels.size(); ++i) {
      const bool is_fixed = options.fixed.contains(i);
      const std::string key = is_fixed ? std::to_string(i) : kernel_key(kernels[i]);
      const auto [entry, is_new] = positions.try_emplace(key, tasks_.size());
      if (is_new) tasks_.push_back({kernels[i], Explorer(kernels[i], options.target, i)});
      tasks_[entry->second].report.uses.push_back(i);
      task_of_.push_back(entry->second);
    }
  }

  std::vector<TunedKernel> run() {
    begin();
    double longest_round = 0;
    while (now() + longest_round + closing_seconds() < start_ + options_.seconds && propose()) {
      race(kHeatLaps);
      keep_finalists();
      decide();
      if (options_.on_progress) options_.on_progress(reports(), now() - start_);
      longest_round = std::max(0.8 * longest_round, now() - round_start_);
    }
    close();
    return reports();
  }

 private:
  [[nodiscard]] std::vector<TunedKernel> reports() const {
    return map_each(tasks_, [](const Task& task) { return task.report; });
  }

  /// The default is the first best schedule, and an earlier session's record its first challenger.
  void begin() {
    const auto records = map_each(
        tasks_, [&](const Task& task) { return database_.find(task.kernel, options_.target); });
    for_each_in_parallel(tasks_.size(), [&](size_t i) {
      Task& task = tasks_[i];
      if (const auto fixed = options_.fixed.find(task.report.uses[0]);
          fixed != options_.fixed.end()) {
        task.best = task.untuned =
            std::make_shared<Contender>(task.kernel, Proposal{{}, fixed->second}, options_.target);
        task.best->is_recorded = task.is_exhausted = true;
        return;
      }
      task.best = std::make_shared<Contender>(task.kernel, *task.explorer.next(), options_.target);
      task.untuned = task.best;
      task.report.trials = 1;
      if (!records[i]) return;
      task.challengers = {std::make_shared<Contender>(
          task.kernel, Proposal{task.best->choices, *records[i]}, options_.target)};
      task.challengers[0]->is_recorded = true;
    });
    race(kFinalLaps);
    for (Task& task : tasks_) {
      task.report.default_seconds = task.report.best_seconds;
      // A record is given up only if it clearly loses.
      if (!task.challengers.empty() && median(task.challengers[0]->ratios) < 1.03) promote(task);
      task.challengers.clear();
      record(task);
    }
  }

  [[nodiscard]] double closing_seconds() const {
    double lap = 0;
    for (const size_t task : task_of_) lap += tasks_[task].report.best_seconds;
    return std::min(2 * kClosingLaps * lap, options_.seconds / 4);
  }

  /// Each win was a little lucky, and the luck adds up. So the gain that is reported comes from a
  /// race of its own, which also brings back a default that turns out to be faster.
  void close() {
    for (Task& task : tasks_) {
      if (task.best != task.untuned) task.challengers = {task.untuned};
    }
    race(kClosingLaps);
    for (Task& task : tasks_) {
      const double ratio = task.challengers.empty() ? 1 : median(task.untuned->ratios);
      task.report.default_seconds = task.report.best_seconds * ratio;
      if (ratio >= 1) continue;
      promote(task);
      task.best->is_recorded = false;
      record(task);
    }
  }

  /// Compiles this round's challengers. False if there are none left to try.
  bool propose() {
    round_start_ = now();
    // The square root gives small kernels their turn, as their first few trials gain the most.
    const auto weight = [](const Task& task) {
      const double seconds =
          task.report.best_seconds * static_cast<double>(task.report.uses.size());
      return task.is_exhausted ? 0 : std::sqrt(seconds / task.report.trials) + 1e-12;
    };
    double heaviest = 0;
    for (const Task& task : tasks_) heaviest = std::max(heaviest, weight(task));
    if (heaviest == 0) return false;

    std::vector<std::vector<Proposal>> proposals(tasks_.size());
    for (Task& task : tasks_) task.credit += kChallengersPerRound * (weight(task) / heaviest);
    for_each_in_parallel(tasks_.size(), [&](size_t i) {
      Task& task = tasks_[i];
      for (; task.credit >= 1 && !task.is_exhausted; task.credit -= 1) {
        std::optional<Proposal> proposal = task.explorer.next();
        task.is_exhausted = !proposal;
        if (proposal) proposals[i].push_back(std::move(*proposal));
      }
      task.challengers.resize(proposals[i].size());
      task.report.trials += static_cast<int>(proposals[i].size());
    });
    std::vector<std::pair<size_t, size_t>> jobs;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      for (size_t j = 0; j < proposals[i].size(); ++j) jobs.emplace_back(i, j);
    }
    for_each_in_parallel(jobs.size(), [&](size_t job) {
      const auto [i, j] = jobs[job];
      tasks_[i].challengers[j] = std::make_shared<Contender>(
          tasks_[i].kernel, std::move(proposals[i][j]), options_.target);
    });
    return true;
  }

  /// Runs the model with each task's challenger number `slot`, or else its best schedule. Returns
  /// each task's seconds for one use.
  std::vector<double> run_lineup(std::optional<size_t> slot) {
    const std::vector<double> seconds = testbed_.run(map_each(task_of_, [&](size_t i) {
      const Contender* challenger = running(tasks_[i], slot);
      return &(challenger != nullptr ? challenger : tasks_[i].best.get())->code;
    }));
    std::vector<double> means(tasks_.size());
    for (size_t i = 0; i < seconds.size(); ++i) {
      means[task_of_[i]] +=
          seconds[i] / static_cast<double>(tasks_[task_of_[i]].report.uses.size());
    }
    return means;
  }

  static Contender* running(const Task& task, std::optional<size_t> slot) {
    if (!slot || *slot >= task.challengers.size()) return nullptr;
    Contender* challenger = task.challengers[*slot].get();
    const std::vector<double>& ratios = challenger->ratios;
    const bool is_out = ratios.size() >= 2 && std::ranges::min(ratios) > kHopelessRatio;
    return is_out ? nullptr : challenger;
  }

  /// Each lap times the best schedules and then each challenger, so that drift in the machine's
  /// speed cancels out of their ratios.
  void race(int least_laps) {
    size_t slots = 0;
    for (const Task& task : tasks_) {
      slots = std::max(slots, task.challengers.size());
      for (const auto& challenger : task.challengers) challenger->ratios.clear();
    }
    run_lineup(std::nullopt);  // Compiling has emptied the caches and let the threads fall asleep.
    std::vector<std::vector<double>> best_times(tasks_.size());
    const double least_end = now() + (kLeastRaceSeconds * least_laps / kHeatLaps);
    const double deadline = start_ + options_.seconds;
    for (int lap = 0; lap == 0 || (now() < deadline && lap < least_laps) || now() < least_end;
         ++lap) {
      const std::vector<double> best = run_lineup(std::nullopt);
      for (size_t i = 0; i < tasks_.size(); ++i) best_times[i].push_back(best[i]);
      for (size_t slot = 0; slot < slots; ++slot) {
        const auto runs = [&](const Task& task) { return running(task, slot) != nullptr; };
        if (std::ranges::none_of(tasks_, runs)) continue;
        const std::vector<double> times = run_lineup(slot);
        for (size_t i = 0; i < tasks_.size(); ++i) {
          if (Contender* challenger = running(tasks_[i], slot)) {
            challenger->ratios.push_back(times[i] / std::max(best[i], 1e-9));
          }
        }
      }
    }
    for (size_t i = 0; i < tasks_.size(); ++i)
      tasks_[i].report.best_seconds = median(best_times[i]);
  }

  void keep_finalists() {
    for (Task& task : tasks_) {
      const auto ratio = [](const auto& contender) { return median(contender->ratios); };
      std::erase_if(task.challengers, [&](const auto& c) { return ratio(c) > kWinningRatio; });
      if (!task.challengers.empty())
        task.challengers = {std::ranges::min(task.challengers, {}, ratio)};
    }
  }

  void decide() {
    if (std::ranges::all_of(tasks_, [](const Task& task) { return task.challengers.empty(); }))
      return;
    race(kFinalLaps);
    keep_finalists();
    for (Task& task : tasks_) {
      if (!task.challengers.empty() &&
          agree(task.kernel, task.best->code, task.challengers[0]->code, options_.target.threads)) {
        promote(task);
        record(task);
      }
      task.challengers.clear();
    }
  }

  static void promote(Task& task) {
    task.best = task.challengers[0];
    task.report.best_seconds *= median(task.best->ratios);
    task.explorer.move_to(task.best->choices);
  }

  void record(Task& task) {
    if (std::exchange(task.best->is_recorded, true)) return;
    database_.record(task.kernel, options_.target, task.best->code.schedule,
                     task.report.best_seconds);
  }

  Database& database_;
  const TuneOptions& options_;
  double start_ = now();
  double round_start_ = start_;
  Testbed testbed_;
  std::vector<Task> tasks_;
  std::vector<size_t> task_of_;
};

}  // namespace

std::vector<TunedKernel> tune_kernels(const std::vector<Program>& kernels, Database& database,
                                      const TuneOptions& options) {
  return Session(kernels, database, options).run();
}

}  // namespace tilewright
