// `tilewright bench`: times a model, and each kernel inside it.
//
// A kernel is timed in place, between its neighbours, because alone it would find its weights and
// its input in the cache.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/commands/bench/findings.h"
#include "driver/commands/bench/history.h"
#include "driver/commands/bench/roofline.h"
#include "driver/commands/bench/timing.h"
#include "driver/compile/build_summary.h"
#include "driver/compile/kernel_summary.h"
#include "frontends/model.h"

namespace tilewright {

struct ModelOptions;

struct BenchOptions {
  /// How long to time the model as it is compiled, at each sample. The warm-up and any untuned
  /// builds come on top.
  double seconds = 2;
  /// Whether tuning records are also measured against their absence.
  bool compares_with_untuned = false;
};

struct KernelFigures {
  Timing timing;
  /// The kernel's time with its default schedule, if that was measured.
  std::optional<double> default_seconds;
  /// Its `least_traffic`.
  double bytes = 0;
  /// The operations a second that the machine reaches with the types that it multiplies.
  double peak = 0;
  /// Its speed as a share of what the roofline allows.
  double roofline_share = 0;

  ScheduleOrigin origin = ScheduleOrigin::Default;
  std::string tile;
  /// The first kernel with the same code. Only that one has `steps`, `loops` and `findings`.
  size_t same_as = 0;
  std::vector<std::string> steps;
  std::string loops;
  std::vector<Finding> findings = {};
};

/// The model's time at one set of sizes that --sample gives.
struct SampleFigures {
  std::vector<NamedSize> sizes;
  Timing timing;
  double operations = 0;
  std::vector<double> kernel_seconds = {};
};

/// With several samples, all but `samples` is about the largest.
struct BenchResult {
  BuildSummary build;
  size_t runs = 0;
  std::vector<KernelSummary> kernels;

  /// The file's name, without its folder. The inputs have their estimated sizes.
  std::string model = {};
  std::vector<DeclaredPort> inputs = {};
  /// The time of whole runs that nothing observed, which is not the sum over the kernels.
  Timing timing = {};
  std::vector<KernelFigures> figures = {};
  Machine machine = {};
  Roofline roofline = {};
  /// In seconds since 1970.
  int64_t time = 0;

  /// The model's time with no records at all, and so perhaps with other kernels.
  std::optional<Timing> untuned = {};
  TuningHistory history = {};
  /// From small to large. Empty unless --sample gives several.
  std::vector<SampleFigures> samples = {};
  /// The inputs that hold indices, for which no data was given.
  std::vector<std::string> made_up_indices = {};

  /// Over all the kernels.
  [[nodiscard]] double operations() const;
  [[nodiscard]] double summed_seconds() const;
  [[nodiscard]] double roofline_share() const;
};

/// Runs on the inputs that the options give, and on random ones of the estimated sizes, after a
/// warm-up.
BenchResult bench_model(const ModelOptions& given, const BenchOptions& bench);

}  // namespace tilewright
