#include "autotune/session/referee.h"

#include "autotune/statistics.h"
#include "ir/printer.h"

namespace tilewright::tuning {
namespace {

/// A shorter model is run repeatedly, or it would find its own code cold.
constexpr double kShortestPass = 1e-3;
constexpr int kMostRepeats = 200;
/// A longer model is its own warm-up.
constexpr double kLongestWarmUp = 0.3;

/// One that has run well before gets a second chance, as the fault may have been another's.
void blame(Task& task, const Program& kernel, Contender& contender, Verdict verdict) {
  const bool is_default = &contender == task.untuned.get();
  const bool is_best = &contender == task.best.get();
  if (++contender.failures == 1 && (is_default || is_best)) return;
  if (is_default) {
    const Buffer& result = kernel.outputs.back();
    throw BrokenKernel(fmt::format("the kernel that computes {} {} {}", quote(result.name()),
                                   describe_type(result.type(), result.shape()),
                                   verdict == Verdict::Crashed ? "crashes" : "hangs"));
  }
  contender.verdict = verdict;
  if (is_best) task.promote(task.untuned);
}

}  // namespace

std::vector<double> seconds_at(const Laps& laps, const std::vector<size_t>& positions) {
  return map_each(laps, [&](const std::vector<double>& lap) {
    double total = 0;
    for (const size_t position : positions) total += lap[position];
    return total;
  });
}

std::vector<double> ratios_of(const std::vector<double>& times,
                              const std::vector<double>& baseline) {
  std::vector<double> ratios(times.size());
  std::ranges::transform(times, baseline, ratios.begin(), std::divides());
  return ratios;
}

Referee::Referee(const Budget& budget, int threads)
    : budget_(budget),
      worker_(std::make_shared<Worker>(threads, [&budget] { return budget.is_spent(); })) {}

double Referee::limit_for(const Task& task, const Contender& contender) const {
  if (run_seconds_ == 0) return std::numeric_limits<double>::infinity();
  if (task.seconds == 0) return 2 + (5 * run_seconds_);
  const bool is_known = &contender == task.untuned.get() || &contender == task.best.get();
  return is_known ? 5 + (50 * task.default_seconds()) : 0.5 + (5 * task.default_seconds());
}

Pass Referee::pass_of(Lineup& lineup) const {
  const std::vector<Task*>& tasks = lineup.course->tasks;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (lineup.contenders[i]->verdict != Verdict::Timed) lineup.contenders[i] = tasks[i]->best;
  }
  Pass pass = lineup.course->testbed.pass_of(
      map_each(lineup.contenders,
               [](const ContenderPtr& each) -> const Candidate* { return &each->candidate; }));
  for (size_t i = 0; i < tasks.size(); ++i) {
    pass.calls[i].limit_seconds = limit_for(*tasks[i], *lineup.contenders[i]);
  }
  if (run_seconds_ > 0) {
    pass.repeats =
        static_cast<int>(std::clamp<double>(kShortestPass / run_seconds_, 1, kMostRepeats));
  }
  return pass;
}

std::vector<Laps> Referee::time(std::vector<Lineup> lineups, int laps, double until) {
  for (;;) {
    if (budget_.is_stopped()) throw Abandoned();
    const double lap = std::max(run_seconds_, kShortestPass) * static_cast<double>(lineups.size());
    const double affordable = (until - budget_.elapsed() - run_seconds_) / lap;
    const auto count = static_cast<size_t>(std::clamp<double>(affordable, 1, laps));
    // Building has emptied the caches and let the threads fall asleep.
    const size_t warm_ups = run_seconds_ > 0 && run_seconds_ < kLongestWarmUp ? 1 : 0;

    std::vector<Pass> one_lap;
    one_lap.reserve(lineups.size());
    for (Lineup& lineup : lineups) one_lap.push_back(pass_of(lineup));
    std::vector<Pass> passes(warm_ups, one_lap.front());
    for (size_t i = 0; i < count; ++i) append(passes, one_lap);
    const auto lineup_of = [&](size_t pass) {
      return pass < warm_ups ? 0 : (pass - warm_ups) % lineups.size();
    };
    try {
      Laps runs = worker_->run(passes);
      std::vector<Laps> times(lineups.size());
      for (size_t pass = warm_ups; pass < runs.size(); ++pass) {
        times[lineup_of(pass)].push_back(std::move(runs[pass]));
      }
      note_times(lineups, times);
      return times;
    } catch (const CallFailed& failure) {
      const auto& [course, contenders] = lineups[lineup_of(failure.pass)];
      blame(*course->tasks[failure.call], course->outline.kernels[failure.call],
            *contenders[failure.call], failure.verdict);
    }
  }
}

/// From the first lineup in which a task's best has run.
void Referee::note_times(const std::vector<Lineup>& lineups, const std::vector<Laps>& times) {
  for (size_t i = lineups.size(); i-- > 0;) {
    const Course& course = *lineups[i].course;
    for (Task* task : course.distinct) {
      const std::vector<size_t>& uses = course.uses.at(task);
      if (lineups[i].contenders[uses.front()] != task->best) continue;
      task->seconds = median(seconds_at(times[i], uses)) / static_cast<double>(uses.size());
    }
  }
  run_seconds_ = lineups.front().course->seconds();
}

bool Referee::check(const Task& task, Contender& contender) {
  const auto alone = [&](const Contender& each) {
    return std::vector<KernelRun>{{&task.kernel, &each.candidate, limit_for(task, each)}};
  };
  try {
    if (!agree(alone(*task.untuned), alone(contender), *worker_))
      contender.verdict = Verdict::Wrong;
  } catch (const CallFailed& failure) {
    contender.verdict = failure.verdict;
  }
  return contender.verdict == Verdict::Timed;
}

bool Referee::check(const Course& trusted, const std::vector<size_t>& trusted_positions,
                    const Course& other, const std::vector<size_t>& other_positions) {
  const auto chain = [&](const Course& course, const std::vector<size_t>& positions) {
    return map_each(positions, [&](size_t i) {
      const Task& task = *course.tasks[i];
      return KernelRun{&course.outline.kernels[i], &task.best->candidate,
                       limit_for(task, *task.best), &course.outline.views};
    });
  };
  try {
    return agree(chain(trusted, trusted_positions), chain(other, other_positions), *worker_);
  } catch (const CallFailed&) {
    return false;
  }
}

}  // namespace tilewright::tuning
