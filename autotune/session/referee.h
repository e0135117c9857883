// Times lineups in turn, and checks results. A contender that crashes or overruns gets its verdict
// here, and the rest go on without it.
#pragma once

#include "autotune/session/budget.h"
#include "autotune/session/course.h"
#include "ir/error.h"

namespace tilewright::tuning {

/// A kernel cannot run even with its default schedule.
class BrokenKernel : public InternalError {
 public:
  using InternalError::InternalError;
};

/// The seconds of each kernel of one lineup, lap by lap.
using Laps = std::vector<std::vector<double>>;

/// For each lap: the time of the kernels at `positions`, together.
std::vector<double> seconds_at(const Laps& laps, const std::vector<size_t>& positions);
/// Element by element.
std::vector<double> ratios_of(const std::vector<double>& times,
                              const std::vector<double>& baseline);

class Referee {
 public:
  Referee(const Budget& budget, int threads);

  [[nodiscard]] const std::shared_ptr<Worker>& worker() const { return worker_; }

  /// Each lap runs every lineup, so that drift in the machine's speed cancels out of their ratios.
  /// It runs fewer laps, but at least one, if `laps` would not end before the moment `until`. The
  /// best of a task stands in for a contender that has failed. Updates the tasks' times.
  std::vector<Laps> time(std::vector<Lineup> lineups, int laps, double until);

  /// Gives `contender` its verdict. True if it computes what the default does.
  bool check(const Task& task, Contender& contender);
  /// Whether the kernels of `other` at its positions compute what those of `trusted` do at theirs.
  bool check(const Course& trusted, const std::vector<size_t>& trusted_positions,
             const Course& other, const std::vector<size_t>& other_positions);

 private:
  [[nodiscard]] double limit_for(const Task& task, const Contender& contender) const;
  Pass pass_of(Lineup& lineup) const;
  void note_times(const std::vector<Lineup>& lineups, const std::vector<Laps>& times);

  const Budget& budget_;
  std::shared_ptr<Worker> worker_;
  /// Of the lineup that ran first last time. 0 before that.
  double run_seconds_ = 0;
};

}  // namespace tilewright::tuning
