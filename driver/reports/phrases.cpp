#include "driver/reports/phrases.h"

#include <fmt/chrono.h>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

#include "ir/error.h"

namespace tilewright::phrases {
namespace {

using Columns = std::vector<TextTable::Column>;

/// The first few of `names`, and how many more there are.
std::string abridged(std::vector<std::string> names) {
  constexpr size_t kShown = 4;
  if (const size_t count = names.size(); count > kShown) {
    names.resize(kShown - 1);
    names.push_back(fmt::format("and {} more", count - names.size()));
  }
  return printable(join(names));
}

}  // namespace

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

std::string share_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string date_text(int64_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

double ratio(double a, double b) { return b > 0 ? a / b : 0; }

std::string rate_text(double operations, double seconds) {
  return fmt::format("{:.1f}", ratio(operations, seconds) / 1e9);
}

TextTable kernel_table(const Cells& figure_headings) {
  Columns columns = {{"kernel", kRight}};
  for (const std::string& heading : figure_headings) columns.push_back({heading, kRight});
  append(columns, Columns{{"output"}, {"layout"}, {"nodes"}});
  return TextTable(std::move(columns));
}

Cells kernel_row(size_t position, const KernelSummary& kernel, const Cells& figures) {
  Cells cells = {std::to_string(position)};
  append(cells, figures);
  append(cells, Cells{printable(kernel.output_type), kernel.output_layout, nodes_text(kernel)});
  return cells;
}

std::string nodes_text(const KernelSummary& kernel) {
  const auto nodes = map_each(
      kernel.nodes, [](const Node& node) { return fmt::format("{} ({})", node.name, node.op); });
  return nodes.empty() ? "(a copy)" : abridged(nodes);
}

std::string labelled_lines(std::string_view label, const std::vector<std::string>& words,
                           std::string_view joint) {
  constexpr size_t kIndent = 8;
  std::string text;
  std::string line = fmt::format("{:{}}", fmt::format("{}:", label), kIndent);
  for (const std::string& word : words) {
    if (line.size() > kIndent && line.size() + 1 + word.size() + joint.size() > kColumns)
      text += fmt::format("{}{}\n", std::exchange(line, std::string(kIndent, ' ')), joint);
    line += " " + word;
  }
  return text + line + "\n";
}

std::string labelled_text(std::string_view label, const std::string& text) {
  std::istringstream words(text);
  return labelled_lines(label, {std::istream_iterator<std::string>(words), {}});
}

std::string made_up_text(const std::vector<std::string>& inputs) {
  return fmt::format(
      "The indices in {} were made up, at random over their valid range. For times on real ones, "
      "give --input NAME=FILE",
      printable(abridged(map_each(inputs, quote))));
}

std::string made_up_line(const std::vector<std::string>& inputs) {
  return inputs.empty() ? "" : labelled_text("Data", made_up_text(inputs));
}

std::string target_line(const Target& target) {
  if (target.is_gpu()) return fmt::format("Target:  {}\n", target.name);
  return fmt::format("Target:  {}, {}\n", target.name, count_of(target.threads, "thread"));
}

std::string schedules_text(const BuildSummary& build) {
  if (!build.is_optimized) return "plain schedules (-O0)";
  if (build.kernels_without_record + build.user_kernels == 0) return "all from tuning records";
  std::vector<std::string> parts;
  if (build.user_kernels > 0) {
    parts.push_back(fmt::format("{} with a user schedule", build.user_kernels));
  }
  if (build.kernels_without_record > 0) {
    parts.push_back(fmt::format("{} had no tuning record and got the default schedule",
                                build.kernels_without_record));
  }
  return join(parts, "; ");
}

std::string sample_text(const std::vector<NamedSize>& sizes) {
  std::vector<std::string> parts;
  for (const auto& [name, value, is_sampled] : sizes) {
    if (is_sampled) parts.push_back(fmt::format("{}={}", printable(name), value));
  }
  return join(parts, " ");
}

namespace {

std::string sizes_lines(const BuildSummary& build) {
  if (build.samples.empty()) return "";
  std::vector<std::string> parts;
  for (size_t i = 0; i < build.samples.front().size(); ++i) {
    const NamedSize& size = build.samples.front()[i];
    std::set<int64_t> values;
    for (const std::vector<NamedSize>& sample : build.samples) values.insert(sample[i].value);
    const auto numbers = map_each(values, [](int64_t value) { return std::to_string(value); });
    parts.push_back(fmt::format("{}={}{}", printable(size.name), join(numbers, ","),
                                size.is_sampled ? "" : " (assumed)"));
  }
  const std::string variants =
      build.variants > build.distinct_kernels
          ? fmt::format("         The kernels have {}, and each call picks by its own sizes\n",
                        count_of(build.variants, "variant"))
          : "";
  return fmt::format("Sizes:   {}\n{}", join(parts), variants);
}

}  // namespace

std::string build_lines(const BuildSummary& build) {
  const std::string unused =
      build.records_without_kernel == 0
          ? ""
          : fmt::format("Records: {} unused, for kernels that this build does not have\n",
                        build.records_without_kernel);
  const std::string ignored =
      fmt::format("Ignored: --bf16 changes nothing, since {}\n",
                  build.is_optimized ? "this target has no products of bf16" : "-O0 is given");
  return target_line(build.target) +
         fmt::format("Kernels: {} ({} distinct); {}\n", build.kernels, build.distinct_kernels,
                     schedules_text(build)) +
         unused + sizes_lines(build) +
         fmt::format("Memory:  {} of weights, {} of workspace\n", size_text(build.weight_bytes),
                     size_text(build.workspace_bytes)) +
         (build.ignores_bf16 ? ignored : "");
}

}  // namespace tilewright::phrases
