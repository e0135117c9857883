// Searching the schedule spaces by measurement.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autotune/database.h"

namespace tilewright {

/// One distinct kernel of a tuning session.
struct TunedKernel {
  /// Positions in the list given to `tune_kernels`.
  std::vector<size_t> uses;
  int trials = 0;
  double default_seconds = 0;
  double best_seconds = 0;
};

struct TuneOptions {
  Target target;
  double seconds = 60;
  /// Called after each round, with the time spent so far.
  std::function<void(const std::vector<TunedKernel>&, double elapsed)> on_progress = nullptr;
  /// By position: kernels that run with this schedule, and are neither searched nor recorded.
  std::map<size_t, Schedule> fixed = {};
};

/// Spends the time where the kernels spend theirs, and records the best schedule of each.
std::vector<TunedKernel> tune_kernels(const std::vector<Program>& kernels, Database& database,
                                      const TuneOptions& options);

}  // namespace tilewright
