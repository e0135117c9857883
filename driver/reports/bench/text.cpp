// The part of driver/reports/reports.h that is about benchmarks.

#include <numeric>

#include "driver/reports/bench/cells.h"
#include "driver/reports/bench/overview.h"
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

TextTable group_table(std::vector<TextTable::Column> columns) {
  for (const std::string& heading : KernelGroup::headings()) columns.push_back({heading, kRight});
  columns.push_back({""});
  return TextTable(std::move(columns));
}

std::string overview(const BenchResult& result) {
  TextTable slowest = group_table({{"slowest", kRight}, {"uses", kRight}});
  std::string findings;
  for (const KernelGroup& group : slowest_kernels(result)) {
    Cells cells = {std::to_string(group.first), std::to_string(group.count)};
    append(cells, group.cells(result));
    cells.push_back(nodes_text(result.kernels[group.first]));
    slowest.add_row(std::move(cells));
    for (const Finding& finding : result.figures[group.first].findings)
      findings += fmt::format("Kernel {}, {}\n", group.first, finding_text(finding));
  }
  TextTable operators = group_table({{"operator"}, {"kernels", kRight}});
  for (const KernelGroup& group : kernels_by_operator(result)) {
    Cells cells = {printable(result.kernels[group.first].main_op), std::to_string(group.count)};
    append(cells, group.cells(result));
    cells.emplace_back();
    operators.add_row(std::move(cells));
  }
  return slowest.text() + "\n" + (findings.empty() ? "" : findings + "\n") + operators.text() +
         "\n";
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
  return overview(result) + table.text() + "\n" + build_lines(result.build) +
         made_up_line(result.made_up_indices) + roofline_line(result) + time_lines(result) +
         sample_table(result);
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
