#include "autotune/measure/measurer.h"

#include "autotune/measure/statistics.h"
#include "ir/printer.h"

namespace tilewright::tuning {
namespace {

/// A shorter model is run repeatedly, or it would find its own code cold.
constexpr double kShortestPass = 1e-3;
constexpr int kMostIterations = 200;
/// A longer model is its own warm-up.
constexpr double kLongestWarmUp = 0.3;

/// A candidate that has run well before gets a second chance, as the fault may have been another's.
void blame(Task& task, const Program& kernel, BuiltCandidate& candidate, TrialStatus status) {
  const bool is_default = &candidate == task.untuned.get();
  const bool is_best = &candidate == task.best.get();
  if (++candidate.failures == 1 && (is_default || is_best)) return;
  if (is_default) {
    const Buffer& result = kernel.outputs.back();
    throw BrokenKernel(fmt::format("the kernel that computes {} {} {}", quote(result.name()),
                                   describe_type(result.type(), result.shape()),
                                   status == TrialStatus::Crashed ? "crashes" : "hangs"));
  }
  candidate.status = status;
  if (is_best) task.promote(task.untuned);
}

}  // namespace

std::vector<double> seconds_at(const Repeats& repeats, const std::vector<size_t>& positions) {
  return map_each(repeats, [&](const std::vector<double>& repeat) {
    double total = 0;
    for (const size_t position : positions) total += repeat[position];
    return total;
  });
}

std::vector<double> ratios_of(const std::vector<double>& times,
                              const std::vector<double>& baseline) {
  std::vector<double> ratios(times.size());
  std::ranges::transform(times, baseline, ratios.begin(), std::divides());
  return ratios;
}

Measurer::Measurer(const Budget& budget, int threads)
    : budget_(budget),
      worker_(std::make_shared<Worker>(threads, [&budget] { return budget.is_spent(); })) {}

double Measurer::limit_for(const Task& task, const BuiltCandidate& candidate) const {
  if (run_seconds_ == 0) return std::numeric_limits<double>::infinity();
  if (task.seconds == 0) return 2 + (5 * run_seconds_);
  const bool is_known = &candidate == task.untuned.get() || &candidate == task.best.get();
  return is_known ? 5 + (50 * task.default_seconds()) : 0.5 + (5 * task.default_seconds());
}

Pass Measurer::pass_of(Assignment& assignment) const {
  const std::vector<Task*>& tasks = assignment.instance->tasks;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (assignment.candidates[i]->status != TrialStatus::Timed)
      assignment.candidates[i] = tasks[i]->best;
  }
  Pass pass = assignment.instance->runner.pass_of(map_each(
      assignment.candidates,
      [](const CandidatePtr& each) -> const CompiledSchedule* { return &each->compiled; }));
  for (size_t i = 0; i < tasks.size(); ++i) {
    pass.calls[i].limit_seconds = limit_for(*tasks[i], *assignment.candidates[i]);
  }
  if (run_seconds_ > 0) {
    pass.iterations =
        static_cast<int>(std::clamp<double>(kShortestPass / run_seconds_, 1, kMostIterations));
  }
  return pass;
}

std::vector<Repeats> Measurer::time(std::vector<Assignment> assignments, int repeats,
                                    double until) {
  for (;;) {
    if (budget_.is_stopped()) throw Abandoned();
    const double repeat =
        std::max(run_seconds_, kShortestPass) * static_cast<double>(assignments.size());
    const double affordable = (until - budget_.elapsed() - run_seconds_) / repeat;
    const auto count = static_cast<size_t>(std::clamp<double>(affordable, 1, repeats));
    // Building has emptied the caches and let the threads fall asleep.
    const size_t warm_ups = run_seconds_ > 0 && run_seconds_ < kLongestWarmUp ? 1 : 0;

    std::vector<Pass> one_repeat;
    one_repeat.reserve(assignments.size());
    for (Assignment& assignment : assignments) one_repeat.push_back(pass_of(assignment));
    std::vector<Pass> passes(warm_ups, one_repeat.front());
    for (size_t i = 0; i < count; ++i) append(passes, one_repeat);
    const auto assignment_of = [&](size_t pass) {
      return pass < warm_ups ? 0 : (pass - warm_ups) % assignments.size();
    };
    try {
      Repeats runs = worker_->run(passes);
      std::vector<Repeats> times(assignments.size());
      for (size_t pass = warm_ups; pass < runs.size(); ++pass) {
        times[assignment_of(pass)].push_back(std::move(runs[pass]));
      }
      note_times(assignments, times);
      return times;
    } catch (const CallFailed& failure) {
      const auto& [instance, candidates] = assignments[assignment_of(failure.pass)];
      blame(*instance->tasks[failure.call], instance->outline.kernels[failure.call],
            *candidates[failure.call], failure.status);
    }
  }
}

/// Takes each task's time from the first assignment in which its best candidate has run.
void Measurer::note_times(const std::vector<Assignment>& assignments,
                          const std::vector<Repeats>& times) {
  for (size_t i = assignments.size(); i-- > 0;) {
    const PlanInstance& instance = *assignments[i].instance;
    for (Task* task : instance.distinct) {
      const std::vector<size_t>& uses = instance.uses.at(task);
      if (assignments[i].candidates[uses.front()] != task->best) continue;
      task->seconds = median(seconds_at(times[i], uses)) / static_cast<double>(uses.size());
    }
  }
  run_seconds_ = assignments.front().instance->seconds();
}

bool Measurer::check(const Task& task, BuiltCandidate& candidate) {
  const auto alone = [&](const BuiltCandidate& each) {
    return std::vector<KernelRun>{{&task.kernel, &each.compiled, limit_for(task, each)}};
  };
  try {
    if (!agree(alone(*task.untuned), alone(candidate), *worker_))
      candidate.status = TrialStatus::Wrong;
  } catch (const CallFailed& failure) {
    candidate.status = failure.status;
  }
  return candidate.status == TrialStatus::Timed;
}

bool Measurer::check(const PlanInstance& trusted, const std::vector<size_t>& trusted_positions,
                     const PlanInstance& other, const std::vector<size_t>& other_positions) {
  const auto chain = [&](const PlanInstance& instance, const std::vector<size_t>& positions) {
    return map_each(positions, [&](size_t i) {
      const Task& task = *instance.tasks[i];
      return KernelRun{&instance.outline.kernels[i], &task.best->compiled,
                       limit_for(task, *task.best), &instance.outline.views};
    });
  };
  try {
    return agree(chain(trusted, trusted_positions), chain(other, other_positions), *worker_);
  } catch (const CallFailed&) {
    return false;
  }
}

}  // namespace tilewright::tuning
