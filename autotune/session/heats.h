// A round of the schedule search: breed, build, and time each new candidate just long enough to
// know whether it deserves a final.
#pragma once

#include "autotune/session/session.h"

namespace tilewright::tuning {

class Heats {
 public:
  explicit Heats(Session& session) : session_(session) {}

  /// Ends before the moment `until`. Kernels that have had `most_trials` get no more. False if no
  /// kernel is worth a trial.
  bool run(Course& course, double until, size_t most_trials = SIZE_MAX);

  /// Finds out where each schedule that an earlier session chose stands against the default.
  void place_inherited(Course& course, double until);

 private:
  struct Entry {
    Task* task;
    ContenderPtr contender;
    /// Its time over the best's, for each use in each lap.
    std::vector<double> ratios = {};
  };

  std::vector<std::vector<Point>> propose(const Course& course, const std::vector<size_t>& counts,
                                          double until);
  void train(const Course& course);
  std::vector<Entry> build(const Course& course, const std::vector<std::vector<Point>>& points,
                           double until);
  void race(Course& course, std::vector<Entry>& entries, int laps, double until);
  void record(std::span<const Entry> entries);

  Session& session_;
  CostModel model_;
  size_t trials_at_training_ = 0;
};

}  // namespace tilewright::tuning
