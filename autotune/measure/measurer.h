// Times assignments of schedules in turn, and checks results. A candidate that crashes or overruns
// gets that status here, and the rest go on without it.
#pragma once

#include "autotune/tasks/budget.h"
#include "autotune/tasks/plan_instance.h"
#include "ir/error.h"

namespace tilewright::tuning {

/// A kernel cannot run even with its default schedule.
class BrokenKernel : public InternalError {
 public:
  using InternalError::InternalError;
};

/// For each repeat of one assignment, the seconds of each kernel.
using Repeats = std::vector<std::vector<double>>;

/// For each repeat: the time of the kernels at `positions`, together.
std::vector<double> seconds_at(const Repeats& repeats, const std::vector<size_t>& positions);
/// Divides element by element.
std::vector<double> ratios_of(const std::vector<double>& times,
                              const std::vector<double>& baseline);

class Measurer {
 public:
  Measurer(const Budget& budget, int threads);

  [[nodiscard]] const std::shared_ptr<Worker>& worker() const { return worker_; }

  /// Each repeat runs every assignment, so that drift in the machine's speed cancels out of their
  /// ratios. It runs fewer repeats, but at least one, if `repeats` would not end before the moment
  /// `until`. A task's best candidate stands in for a candidate that has failed. Updates the tasks'
  /// times.
  std::vector<Repeats> time(std::vector<Assignment> assignments, int repeats, double until);

  /// Sets the status of `candidate`. Returns true if it computes what the default does.
  bool check(const Task& task, BuiltCandidate& candidate);
  /// Whether the kernels of `other` at its positions compute what those of `trusted` do at theirs.
  bool check(const PlanInstance& trusted, const std::vector<size_t>& trusted_positions,
             const PlanInstance& other, const std::vector<size_t>& other_positions);

 private:
  [[nodiscard]] double limit_for(const Task& task, const BuiltCandidate& candidate) const;
  Pass pass_of(Assignment& assignment) const;
  void note_times(const std::vector<Assignment>& assignments, const std::vector<Repeats>& times);

  const Budget& budget_;
  std::shared_ptr<Worker> worker_;
  /// The time of the first assignment of the last measurement, or 0 before any.
  double run_seconds_ = 0;
};

}  // namespace tilewright::tuning
