#include "driver/reports/bench/cells.h"

namespace tilewright::phrases {

Cells figure_headings() {
  return {"time", "share", "GFLOP/s", "GB/s", "roofline", "schedule", "tile"};
}

Cells figure_cells(const BenchResult& result, size_t kernel) {
  const KernelFigures& figures = result.figures[kernel];
  const double seconds = figures.timing.median;
  return {time_text(seconds),
          share_text(ratio(seconds, result.summed_seconds())),
          rate_text(result.kernels[kernel].operations, seconds),
          rate_text(figures.bytes, seconds),
          share_text(figures.roofline_share),
          std::string(to_string(figures.origin)),
          figures.tile};
}

Cells change_headings() { return {"before", "now", "change"}; }

Cells change_cells(const Change& change) {
  return {time_text(change.before), time_text(change.after), change.describe()};
}

}  // namespace tilewright::phrases
