// `tilewright tune`: searches schedules for a model's kernels on this machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "autotune/tune_options.h"
#include "driver/compile/build_summary.h"
#include "driver/compile/kernel_summary.h"
#include "driver/compile/options.h"

namespace tilewright {

struct ModelOptions;

/// A session so far. Its times are those of the whole model.
struct TuneProgress {
  double elapsed_seconds = 0;
  int trials = 0;
  double default_seconds = 0;
  double best_seconds = 0;

  double seconds_left = 0;
  /// The kernels of the plan that is ahead. The `uses` of each are positions in `kernels`.
  std::vector<TunedKernel> tuned = {};
  std::vector<KernelSummary> kernels = {};
};

/// The model's times at one set of sizes that --sample gives.
struct TunedSample {
  std::vector<NamedSize> sizes;
  double default_seconds = 0;
  double best_seconds = 0;
  bool is_confirmed = false;
};

/// With several samples, the times and the kernels are those of the largest.
struct TuneResult {
  Target target;
  TuneProgress totals;
  std::vector<std::string> warnings;

  TuneEnding ending = TuneEnding::TimeIsUp;
  /// Whether the model's times come from the final validation, and are not estimates.
  bool is_confirmed = false;
  /// The trials of these kernels that other sessions had recorded.
  int earlier_trials = 0;
  /// How many places took each option that is not the default, as in {"block 32", 3}.
  std::map<std::string, int> plan_changes = {};
  /// The other samples, from large to small.
  std::vector<TunedSample> smaller = {};
  /// The inputs that hold indices, for which no data was given.
  std::vector<std::string> made_up_indices = {};
  /// The sizes that it tuned for: those of --sample, and those of the given inputs.
  std::map<std::string, std::vector<int64_t>> samples = {};
};

/// Appends to `options.database`. Reading the model counts toward `seconds`, and the samples share
/// what is left.
TuneResult tune_model(const ModelOptions& given, double seconds,
                      const std::function<void(const TuneProgress&)>& on_progress = nullptr,
                      const TuneControls& controls = {});

}  // namespace tilewright
