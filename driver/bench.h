// `tilewright bench`: times a model, and each kernel inside it.
//
// A kernel is timed in place, between its neighbours, because alone it would find its weights and
// its input in the cache.
#pragma once

#include <vector>

#include "driver/build_model.h"
#include "driver/kernel_summary.h"

namespace tilewright {

/// Times are medians, in seconds.
struct BenchResult {
  BuildSummary build;
  size_t runs = 0;
  double seconds = 0;
  std::vector<KernelSummary> kernels;
  std::vector<double> kernel_seconds;
};

/// Runs on random inputs of the typical sizes for about `seconds`, after a warm-up.
BenchResult bench_model(const ModelOptions& options, double seconds);

}  // namespace tilewright
