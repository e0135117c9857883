// `tilewright bench`: times a model, and each kernel inside it.
//
// A kernel is timed in place, between its neighbours, because alone it would find its weights and
// its input in the cache.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/bench/history.h"
#include "driver/bench/roofline.h"
#include "driver/bench/timing.h"
#include "driver/build_model.h"
#include "driver/kernel_summary.h"

namespace tilewright {

struct BenchOptions {
  /// For the model as it is compiled. The warm-up and the rivals come on top.
  double seconds = 2;
  /// Whether tuning records are also measured against their absence.
  bool compares_with_untuned = false;
};

struct KernelFigures {
  Timing timing;
  /// With its default schedule, if that was measured.
  std::optional<double> default_seconds;
  /// Its `least_traffic`.
  double bytes = 0;
  /// Of what the roofline allows it.
  double roofline_share = 0;

  ScheduleOrigin origin = ScheduleOrigin::Default;
  std::string tile;
  /// The first kernel with the same code. Only that one has `steps` and `loops`.
  size_t first_twin = 0;
  std::vector<std::string> steps;
  std::string loops;
};

struct BenchResult {
  BuildSummary build;
  size_t runs = 0;
  /// The medians of `timing` and of `figures`.
  double seconds = 0;
  std::vector<KernelSummary> kernels;
  std::vector<double> kernel_seconds;

  /// The file's name, without its folder. The inputs have their typical sizes.
  std::string model = {};
  std::vector<DeclaredPort> inputs = {};
  /// Of whole runs that nothing observed, so not the sum over the kernels.
  Timing timing = {};
  std::vector<KernelFigures> figures = {};
  Machine machine = {};
  Roofline roofline = {};
  /// In seconds since 1970.
  int64_t time = 0;

  /// With no records at all, and so perhaps with other kernels.
  std::optional<Timing> untuned = {};
  TuningHistory history = {};

  /// Over all the kernels.
  [[nodiscard]] double operations() const;
  [[nodiscard]] double summed_seconds() const;
  [[nodiscard]] double roofline_share() const;
};

/// Runs on random inputs of the typical sizes, after a warm-up.
BenchResult bench_model(const ModelOptions& options, const BenchOptions& bench);
BenchResult bench_model(const ModelOptions& options, double seconds);

}  // namespace tilewright
