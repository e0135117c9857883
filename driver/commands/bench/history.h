// How the tuning of a model went, from its records.
#pragma once

#include <filesystem>
#include <vector>
#include "ir/target.h"

namespace tilewright {

struct Plan;

/// Only the trials of the kernels that the model has now count. Times are over those with the
/// default schedules.
struct TuningHistory {
  struct Gain {
    size_t after_trials = 0;
    double relative = 1;
  };

  /// Each timed trial, in order, against its own kernel.
  std::vector<double> trials;
  /// The whole model, each time that a schedule took over.
  std::vector<Gain> gains;
};

/// `default_seconds` has the time of each of the plan's kernels under its default schedule.
TuningHistory read_history(const std::filesystem::path& database, const Plan& plan,
                           const Target& target, const std::vector<double>& default_seconds);

}  // namespace tilewright
