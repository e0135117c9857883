#include "driver/reports/reports.h"

#include "driver/reports/phrases.h"
#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

using namespace phrases;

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

/// Empty if every kernel runs once in each call.
std::string region_table(const std::vector<KernelSummary>& kernels) {
  TextTable table({{"kernels"}, {"run only in"}});
  bool has_regions = false;
  for (size_t first = 0, end = 0; first < kernels.size(); first = end) {
    while (end < kernels.size() && kernels[end].region == kernels[first].region) ++end;
    if (kernels[first].region.empty()) continue;
    table.add_row({fmt::format("{} to {}", first, end - 1), printable(kernels[first].region)});
    has_regions = true;
  }
  return has_regions ? table.text() : "";
}

}  // namespace

std::string report(const CompileResult& result) {
  const auto files = map_each(result.files, [](const auto& file) { return file.string(); });
  return build_lines(result.build) + join(map_each(result.other_builds, build_lines), "") +
         fmt::format("Wrote:   {}\n", printable(join(files)));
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
    text += fmt::format("Agrees:  {} with {}; the largest error is {:.1e}{}\n", quote(check.output),
                        printable(check.reference), check.largest_error,
                        check.drifts ? ", which quantisation steps add up to" : "");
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
  if (const std::string regions = region_table(result.kernels); !regions.empty())
    sections.push_back(regions);
  sections.push_back(
      build_lines(*result.build) +
      fmt::format("Work:    {:.3g} GFLOP\n", total_operations(result.kernels) / 1e9));
  return join(sections, "\n");
}

}  // namespace tilewright
