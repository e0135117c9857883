// A round of the schedule search: breed, build, and time each new candidate just long enough to
// know whether it deserves re-measurement.
#pragma once

#include "autotune/tasks/session.h"

namespace tilewright::tuning {

class Screening {
 public:
  explicit Screening(Session& session) : session_(session) {}

  /// Ends before the moment `until`. Kernels that have had `most_trials` get no more. Returns false
  /// if no kernel is worth a trial.
  bool run(PlanInstance& instance, double until, size_t most_trials = SIZE_MAX);

  /// Finds out where each schedule that an earlier session chose stands against the default.
  void measure_inherited(PlanInstance& instance, double until);

 private:
  struct Entry {
    Task* task;
    CandidatePtr candidate;
    /// The candidate's time over the best's, for each use in each repeat.
    std::vector<double> ratios = {};
  };

  std::vector<std::vector<Candidate>> propose(const PlanInstance& instance,
                                              const std::vector<size_t>& counts, double until);
  void train(const PlanInstance& instance);
  std::vector<Entry> build(const PlanInstance& instance,
                           const std::vector<std::vector<Candidate>>& candidates, double until);
  void measure(PlanInstance& instance, std::vector<Entry>& entries, int repeats, double until);
  void record(std::span<const Entry> entries);

  Session& session_;
  CostModel model_;
  size_t trials_at_training_ = 0;
};

}  // namespace tilewright::tuning
