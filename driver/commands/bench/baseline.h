// What has changed since an earlier benchmark.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/commands/bench.h"

namespace tilewright {

/// As much of a benchmark as a comparison needs.
struct Baseline {
  /// As in Timing.
  struct Time {
    double median = 0;
    double noise = 0;
  };
  struct Kernel {
    std::vector<std::string> nodes;
    std::string output;
    Time time;
  };

  /// What should be the same on both sides, such as the target, by name.
  std::map<std::string, std::string> setting;
  Time time;
  std::vector<Kernel> kernels;
};

struct Change {
  double before = 0;
  double after = 0;
  /// What noise can explain, as a share.
  double margin = 0;

  /// Positive if it takes longer now.
  [[nodiscard]] double share() const { return before > 0 ? (after / before) - 1 : 0; }
  [[nodiscard]] bool is_beyond_noise() const;
  /// "12.5% slower", or "+1.2%, within the noise of 4.0%".
  [[nodiscard]] std::string describe() const;
};

struct BenchComparison {
  Change model;
  /// Those beyond noise, by position in the new benchmark.
  std::map<size_t, Change> kernels;
  /// Kernels that only one side has. They are matched by their nodes and output.
  size_t new_kernels = 0;
  size_t gone_kernels = 0;
  /// About differences in the setting.
  std::vector<std::string> warnings;
};

BenchComparison compare_benchmarks(const Baseline& before, const Baseline& after);

}  // namespace tilewright
