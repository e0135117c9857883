// The most arithmetic and the most traffic that this machine sustains, and what a kernel needs.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/commands/bench/machine.h"
#include "te/stage.h"

namespace tilewright {

struct Roofline {
  struct Level {
    /// "L1", "L2", "L3" or "memory".
    std::string name;
    /// The capacity for all the threads together. The last level holds anything.
    double bytes = 0;
    double bytes_per_second = 0;
  };

  /// In f32, where a multiply-add counts two.
  double operations_per_second = 0;
  /// The nearest first.
  std::vector<Level> levels;
  /// The same for the best instruction of each dot product that the model uses.
  std::map<Op, double> dot_operations_per_second = {};

  /// The peak for the types that `kernel` multiplies.
  [[nodiscard]] double peak_for(const Program& kernel) const;
  /// The nearest level that holds this much.
  [[nodiscard]] const Level& level_for(double bytes) const;
  /// The least time for a kernel, were all its data in that level.
  [[nodiscard]] double least_seconds(double operations, double peak, double bytes) const;
};

/// Runs small kernels that are compiled for `target`, which takes about a second.
Roofline measure_roofline(const Target& target, const Machine& machine,
                          const std::set<Op>& dots = {});
/// The dot products that `kernel` sums.
std::set<Op> dots_in(const Program& kernel);

/// Its `operations_per_second` alone, for a CPU.
double measure_peak(const Target& target);

/// What a kernel must read and write at the estimated sizes, counting each element once.
double least_traffic(const Program& kernel);

}  // namespace tilewright
