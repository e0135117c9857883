// `tilewright tune`: searches schedules for a model's kernels on this machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "autotune/tuner.h"
#include "driver/kernel_summary.h"
#include "driver/options.h"

namespace tilewright {

/// A session so far. Each kernel's times count once for each of its uses.
struct TuneProgress {
  double elapsed_seconds = 0;
  int trials = 0;
  double default_seconds = 0;
  double best_seconds = 0;
};

struct TuneResult {
  Target target;
  TuneProgress totals;
  /// The `uses` of each are positions in `kernels`.
  std::vector<TunedKernel> tuned;
  std::vector<KernelSummary> kernels;
  std::vector<std::string> warnings;
};

/// Appends to `options.database`. Reading the model counts toward `seconds`.
TuneResult tune_model(const ModelOptions& options, double seconds,
                      const std::function<void(const TuneProgress&)>& on_progress = nullptr);

}  // namespace tilewright
