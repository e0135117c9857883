#include "driver/reports.h"

#include <numeric>

#include "driver/text_table.h"
#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

using Cells = std::vector<std::string>;
using Columns = std::vector<TextTable::Column>;
constexpr auto kRight = TextTable::Align::Right;

/// A user's text with its control characters escaped, so that it cannot steer the terminal.
std::string printable(const std::string& text) {
  const std::string quoted = quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(int64_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count < 1e3) return count_of(bytes, "byte");
  if (count < 1e6) return fmt::format("{:.1f} kB", count / 1e3);
  return count < 1e9 ? fmt::format("{:.1f} MB", count / 1e6)
                     : fmt::format("{:.2f} GB", count / 1e9);
}

std::string time_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

double ratio(double a, double b) { return b > 0 ? a / b : 0; }

std::string rate_text(double operations, double seconds) {
  return fmt::format("{:.1f}", ratio(operations, seconds) / 1e9);
}

/// The first few of `names`, and how many more there are.
std::string abridged(std::vector<std::string> names) {
  constexpr size_t kShown = 4;
  if (const size_t count = names.size(); count > kShown) {
    names.resize(kShown - 1);
    names.push_back(fmt::format("and {} more", count - names.size()));
  }
  return printable(join(names));
}

double total_operations(const std::vector<KernelSummary>& kernels) {
  return std::transform_reduce(kernels.begin(), kernels.end(), 0.0, std::plus(),
                               std::mem_fn(&KernelSummary::operations));
}

/// A table of kernels has a number, then its own figures, then what the kernel is.
TextTable kernel_table(const Cells& figure_headings) {
  Columns columns = {{"kernel", kRight}};
  for (const std::string& heading : figure_headings) columns.push_back({heading, kRight});
  append(columns, Columns{{"output"}, {"layout"}, {"nodes"}});
  return TextTable(std::move(columns));
}

Cells kernel_row(size_t position, const KernelSummary& kernel, const Cells& figures) {
  const auto nodes = map_each(
      kernel.nodes, [](const Node& node) { return fmt::format("{} ({})", node.name, node.op); });
  Cells cells = {std::to_string(position)};
  append(cells, figures);
  append(cells, Cells{printable(kernel.output_type), kernel.output_layout,
                      nodes.empty() ? "(a copy)" : abridged(nodes)});
  return cells;
}

std::string target_line(const Target& target) {
  return fmt::format("Target:  {}, {}\n", target.name, count_of(target.threads, "thread"));
}

std::string schedules_text(const BuildSummary& build) {
  if (!build.is_optimized) return "plain schedules (-O0)";
  if (build.kernels_without_record + build.written_kernels == 0) return "all from tuning records";
  std::vector<std::string> parts;
  if (build.written_kernels > 0) {
    parts.push_back(fmt::format("{} with a written schedule", build.written_kernels));
  }
  if (build.kernels_without_record > 0) {
    parts.push_back(fmt::format("{} had no tuning record and got the default schedule",
                                build.kernels_without_record));
  }
  return join(parts, "; ");
}

std::string build_lines(const BuildSummary& build) {
  return target_line(build.target) +
         fmt::format("Kernels: {} ({} distinct); {}\n", build.kernels, build.distinct_kernels,
                     schedules_text(build)) +
         fmt::format("Memory:  {} of weights, {} of workspace\n", size_text(build.weight_bytes),
                     size_text(build.workspace_bytes));
}

std::string skipped_line(const std::vector<KernelSummary>& kernels) {
  const auto count = std::ranges::count_if(kernels, &KernelSummary::has_written_schedule);
  if (count == 0) return "";
  return fmt::format("Skipped: {} with a written schedule; remove a schedule to tune its kernel\n",
                     count_of(count, "kernel"));
}

std::string port_table(const std::string& heading, const std::vector<DeclaredPort>& ports) {
  TextTable table({{heading}, {"type"}});
  for (const auto& [name, type] : ports) table.add_row({printable(name), printable(type)});
  return table.text();
}

std::string operator_table(const ModelSummary& model) {
  TextTable table({{"operator"}, {"nodes", kRight}});
  for (const auto& [op, count] : model.operator_counts) {
    table.add_row({printable(op), std::to_string(count)});
  }
  return table.text();
}

std::string unsupported_table(const ModelSummary& model) {
  TextTable table({{"unsupported operator"}, {"nodes"}});
  for (const auto& [op, nodes] : model.unsupported) {
    table.add_row({printable(op), printable(join(nodes))});
  }
  return table.text();
}

}  // namespace

std::string report(const CompileResult& result) {
  const auto files = map_each(result.files, [](const auto& file) { return file.string(); });
  return build_lines(result.build) + fmt::format("Wrote:   {}\n", printable(join(files)));
}

std::string report(const RunResult& result) {
  TextTable table({{"output"}, {"type"}, {"file"}});
  for (const auto& [name, value, file] : result.outputs) {
    table.add_row({printable(name), describe_type(value.type(), value.shape()), printable(file)});
  }
  return build_lines(result.build) + "\n" + table.text();
}

std::string report(const VerifyResult& result) {
  std::string text = build_lines(result.build);
  for (const VerifyResult::Check& check : result.checks) {
    text += fmt::format("Agrees:  {} with {}; the largest error is {:.1e}\n", quote(check.output),
                        printable(check.reference), check.largest_error);
  }
  if (result.checked_elements > 0) {
    text += fmt::format("Agrees:  each kernel with the interpreter, at {} in all\n",
                        count_of(result.checked_elements, "element"));
  }
  return text;
}

std::string report(const InspectResult& result) {
  const ModelSummary& model = result.model;
  std::vector<std::string> sections = {
      fmt::format("Format:  {}\nWeights: {} in the file\n", printable(model.format),
                  size_text(model.weight_bytes)),
      port_table("input", model.inputs), port_table("output", model.outputs),
      operator_table(model)};
  if (!result.build) {
    sections.push_back(unsupported_table(model));
    sections.emplace_back("The model cannot be compiled as it is. --output can cut it short.\n");
    return join(sections, "\n");
  }
  TextTable table = kernel_table({"MFLOP"});
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    const KernelSummary& kernel = result.kernels[i];
    table.add_row(kernel_row(i, kernel, {fmt::format("{:.2f}", kernel.operations / 1e6)}));
  }
  sections.push_back(table.text());
  sections.push_back(
      build_lines(*result.build) +
      fmt::format("Work:    {:.3g} GFLOP\n", total_operations(result.kernels) / 1e9));
  return join(sections, "\n");
}

std::string report(const BenchResult& result) {
  const double total = std::reduce(result.kernel_seconds.begin(), result.kernel_seconds.end());
  TextTable table = kernel_table({"time", "share", "GFLOP/s"});
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    const double seconds = result.kernel_seconds[i];
    table.add_row(
        kernel_row(i, result.kernels[i],
                   {time_text(seconds), fmt::format("{:.1f}%", 100 * ratio(seconds, total)),
                    rate_text(result.kernels[i].operations, seconds)}));
  }
  return table.text() + "\n" + build_lines(result.build) +
         fmt::format("Time:    {}, {} GFLOP/s (median of {} runs)\n", time_text(result.seconds),
                     rate_text(total_operations(result.kernels), result.seconds), result.runs);
}

std::string report(const TuneResult& result) {
  TextTable table = kernel_table({"uses", "trials", "default", "best", "GFLOP/s"});
  for (const TunedKernel& tuned : result.tuned) {
    const KernelSummary& kernel = result.kernels[tuned.uses.front()];
    table.add_row(
        kernel_row(tuned.uses.front(), kernel,
                   {std::to_string(tuned.uses.size()),
                    kernel.has_written_schedule ? "written" : std::to_string(tuned.trials),
                    time_text(tuned.default_seconds), time_text(tuned.best_seconds),
                    rate_text(kernel.operations, tuned.best_seconds)}));
  }
  return table.text() + "\n" + target_line(result.target) +
         fmt::format("Tuned:   {}\n", report(result.totals)) + skipped_line(result.kernels);
}

std::string report(const TuneProgress& progress) {
  return fmt::format("{} in {:.0f} s; the kernels add up to {}, from {} untuned",
                     count_of(progress.trials, "trial"), progress.elapsed_seconds,
                     time_text(progress.best_seconds), time_text(progress.default_seconds));
}

}  // namespace tilewright
