// The part of driver/reports/reports.h that is about benchmarks.

#include <numeric>

#include "driver/reports/bench/cells.h"
#include "driver/reports/reports.h"

namespace tilewright {
namespace {

using namespace phrases;

std::string roofline_line(const BenchResult& result) {
  const auto levels = map_each(result.roofline.levels, [](const Roofline::Level& level) {
    return fmt::format("{:.0f} GB/s from {}", level.bytes_per_second / 1e9, level.name);
  });
  std::string peaks = fmt::format("{:.0f} GFLOP/s", result.roofline.operations_per_second / 1e9);
  for (const auto& [dot, peak] : result.roofline.dot_operations_per_second)
    peaks += fmt::format(", {:.0f} with {}", peak / 1e9, to_string(dot));
  return fmt::format("Roof:    {}; {}\n", peaks, join(levels));
}

std::string time_lines(const BenchResult& result) {
  const Timing& timing = result.timing;
  std::string text =
      fmt::format("Time:    {}, {} GFLOP/s, {} of the roofline (median of {} runs)\n",
                  time_text(result.timing.median),
                  rate_text(result.operations(), result.timing.median),
                  share_text(result.roofline_share()), result.runs) +
      fmt::format("Spread:  {}; least {}, p10 {}, p90 {}, p99 {}, most {}\n",
                  share_text(timing.spread()), time_text(timing.least), time_text(timing.p10),
                  time_text(timing.p90), time_text(timing.p99), time_text(timing.most));
  if (!result.untuned) return text;
  return text + fmt::format("Untuned: {} ({:.2f}x)\n", time_text(result.untuned->median),
                            ratio(result.untuned->median, result.timing.median));
}

std::string sample_table(const BenchResult& result) {
  if (result.samples.empty()) return "";
  TextTable table({{"sizes"},
                   {"time", kRight},
                   {"GFLOP/s", kRight},
                   {"slowest kernel", kRight},
                   {"its share", kRight}});
  for (const auto& [sizes, timing, operations, seconds] : result.samples) {
    const auto slowest = std::ranges::max_element(seconds);
    const bool has_kernels = slowest != seconds.end();
    table.add_row(
        {sample_text(sizes), time_text(timing.median), rate_text(operations, timing.median),
         has_kernels ? std::to_string(slowest - seconds.begin()) : "",
         has_kernels ? share_text(ratio(*slowest, std::reduce(seconds.begin(), seconds.end())))
                     : ""});
  }
  return "\n" + table.text();
}

}  // namespace

std::string report(const BenchResult& result) {
  TextTable table = kernel_table(figure_headings());
  for (size_t i = 0; i < result.figures.size(); ++i) {
    table.add_row(kernel_row(i, result.kernels[i], figure_cells(result, i)));
  }
  return table.text() + "\n" + build_lines(result.build) + roofline_line(result) +
         time_lines(result) + sample_table(result);
}

std::string report(const BenchComparison& comparison, const BenchResult& result) {
  TextTable table = kernel_table(change_headings());
  for (const auto& [position, change] : comparison.kernels) {
    table.add_row(kernel_row(position, result.kernels[position], change_cells(change)));
  }
  const Change& model = comparison.model;
  return (comparison.kernels.empty() ? "" : table.text() + "\n") +
         fmt::format("Changed: {} beyond noise; {} new, {} gone\n",
                     count_of(comparison.kernels.size(), "kernel"), comparison.new_kernels,
                     comparison.gone_kernels) +
         fmt::format("Model:   {}, from {}: {}\n", time_text(model.after), time_text(model.before),
                     model.describe());
}

}  // namespace tilewright
