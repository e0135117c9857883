// What many runs of the same work took.
#pragma once

#include <cstddef>
#include <vector>

namespace tilewright {

/// The times are in seconds.
struct Timing {
  double median = 0;
  double least = 0;
  double p10 = 0;
  double p25 = 0;
  double p75 = 0;
  double p90 = 0;
  double p99 = 0;
  double most = 0;
  /// How far the median moves from one round of runs to another, as a share of it. Runs that
  /// follow each other are disturbed alike, so the spread of single runs does not tell that.
  double noise = 0;

  /// The range of the middle half of the runs, as a share of the median.
  [[nodiscard]] double spread() const { return median > 0 ? (p75 - p25) / median : 0; }
};

/// The seconds of each run, by round. No round is empty.
using Rounds = std::vector<std::vector<double>>;

Timing summarize_runs(const Rounds& rounds);

}  // namespace tilewright
