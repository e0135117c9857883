// The task scheduler. Trials go to the kernels with the most to gain: those furthest below the best
// GFLOP/s in the model, weighted by their time.
#pragma once

#include <cstddef>
#include <vector>

namespace tilewright::tuning {

struct TaskStatistics {
  /// The kernel's time and work in one run of the model, over all of its uses.
  double seconds = 0;
  double operations = 0;

  size_t trials = 0;
  size_t trials_since_gain = 0;
  /// The time that one candidate takes to build.
  double build_seconds = 0;
  /// The most trials that it can use now.
  size_t room = 0;
};

/// How many of at most `count` trials each kernel gets. None gets any once all have converged.
std::vector<size_t> schedule_trials(const std::vector<TaskStatistics>& kernels, size_t count);

}  // namespace tilewright::tuning
