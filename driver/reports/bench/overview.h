// Where a model's time goes, as both the text and the page open with it.
#pragma once

#include <string>
#include <vector>

#include "driver/commands/bench.h"
#include "driver/reports/phrases.h"

namespace tilewright {

/// Kernels that have the same code or the same operator.
struct KernelGroup {
  /// The position of the first.
  size_t first = 0;
  size_t count = 0;
  double seconds = 0;
  double operations = 0;
  /// The time that the roofline allows them.
  double least_seconds = 0;

  static phrases::Cells headings() { return {"time", "share", "GFLOP/s", "roofline"}; }
  [[nodiscard]] phrases::Cells cells(const BenchResult& result) const;
};

/// The few that take the most time, and then any other that has findings. The slowest comes first.
std::vector<KernelGroup> slowest_kernels(const BenchResult& result);

/// By the operator that does most of each kernel's work.
std::vector<KernelGroup> kernels_by_operator(const BenchResult& result);

/// "blur.te:3: gather: ..."
std::string finding_text(const Finding& finding);

}  // namespace tilewright
