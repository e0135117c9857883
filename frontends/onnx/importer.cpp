#include "frontends/onnx/importer.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "frontends/input_file.h"
#include "frontends/onnx/evaluator.h"
#include "frontends/output_request.h"
#include "frontends/unsupported_nodes.h"

namespace tilewright::onnx {
namespace {

constexpr std::string_view kPage = "docs/operators.md";

OutputRequest request_outputs(const FileGraph& graph, const ImportOptions& options) {
  const auto name_of = [](const auto& named) { return named.name; };
  std::vector<std::string> known = map_each(graph.inputs, name_of);
  append(known, map_each(graph.initializers, name_of));
  for (const FileNode& node : graph.nodes) append(known, node.outputs);
  std::erase(known, "");
  return {options, map_each(graph.outputs, name_of), std::move(known)};
}

/// How far an import got. There is a model unless there is an error or an unsupported node.
struct Attempt {
  std::optional<Model> model;
  std::optional<std::string> error;
  std::vector<UnsupportedOperator> unsupported;
  std::string advice;
};

std::string advice_on(const std::vector<UnsupportedOperator>& unsupported,
                      const Reach& reach = {}) {
  const auto is_for_one_processor = [](const UnsupportedOperator& each) {
    return each.op.starts_with("com.microsoft.nchwc.") || each.op.starts_with("com.ms.internal.");
  };
  if (std::ranges::any_of(unsupported, is_for_one_processor)) {
    return "ONNX Runtime has laid this model out for one processor; compile the file that it was "
           "made from, or have it saved with ORT_ENABLE_EXTENDED";
  }
  if (reach.open_branches.empty()) return "";
  return fmt::format("Some lie in a branch of {}, which goes if --set or --dim fixes the condition",
                     reach.open_branches.front());
}

Attempt attempt_import(ModelFile& file, const Outline& outline, const ImportOptions& options,
                       const std::vector<std::string>& outputs) {
  Attempt attempt;
  Reach reach;
  try {
    attempt.model = Evaluator(file, outline, options, reach).evaluate(outputs);
  } catch (const UserError& error) {
    attempt.error = error.what();
  }
  if (!attempt.model) attempt.unsupported = outline.unsupported(reach);
  attempt.advice = advice_on(attempt.unsupported, reach);
  return attempt;
}

[[noreturn]] void refuse_attempt(const Attempt& attempt) {
  try {
    refuse_if_any(attempt.unsupported, kPage, attempt.advice);
  } catch (const UserError& list) {
    refuse("{}{}", list.what(), attempt.error ? "\nBesides, " + *attempt.error : "");
  }
  throw UserError(attempt.error.value());
}

DeclaredPort describe_port(const FilePort& port) {
  return {port.name, port.is_tensor ? type_name(port.type_code) + to_string(port.shape) : "?"};
}

int64_t declared_bytes(const StoredTensor& tensor) {
  const std::optional<DType> type = find_type(tensor.type_code);
  if (!type) return std::ssize(tensor.bytes);
  return (element_count({tensor.dims.begin(), tensor.dims.end()}) * byte_size(*type)).value();
}

}  // namespace

Model import_model(ModelFile file, const ImportOptions& options) {
  const OutputRequest request = request_outputs(file.graph, options);
  const std::vector<std::string> outputs = request.imported();
  if (outputs.empty()) refuse("the model declares no outputs; name one with --output");
  const Outline outline(file, outputs);
  if (!outline.has_doubtful_nodes()) {
    const std::vector<UnsupportedOperator> unsupported = outline.unsupported({});
    refuse_if_any(unsupported, kPage, advice_on(unsupported));
  }
  Attempt attempt = attempt_import(file, outline, options, outputs);
  if (!attempt.model) refuse_attempt(attempt);
  std::vector<std::string> warnings = std::move(attempt.model->warnings);
  return {request.fulfil(*std::move(attempt.model)), {}, std::move(warnings)};
}

ModelSummary summarize(ModelFile file, const ImportOptions& options) {
  ModelSummary summary;
  summary.format = fmt::format("ONNX, opset {}", file.opset);
  if (!file.producer.empty()) summary.format += ", from " + file.producer;
  summary.inputs = map_each(file.graph.inputs, describe_port);
  std::unordered_map<std::string_view, const FilePort*> declared;
  for (const FilePort& port : file.graph.outputs) declared.emplace(port.name, &port);
  const OutputRequest request = request_outputs(file.graph, options);
  for (const std::string& name : request.returned()) {
    summary.outputs.push_back(declared.contains(name) ? describe_port(*declared.at(name))
                                                      : DeclaredPort{name, "?"});
  }
  for (const StoredTensor& tensor : file.graph.initializers) {
    summary.weight_bytes = checked_add(
        summary.weight_bytes,
        in_context("initializer " + quote(tensor.name), [&] { return declared_bytes(tensor); }));
  }
  const Outline outline(file, request.imported());
  for (const FileNode* node : outline.plan(file.graph).nodes) ++summary.operator_counts[node->op];
  summary.unsupported = outline.has_doubtful_nodes()
                            ? attempt_import(file, outline, options, request.imported()).unsupported
                            : outline.unsupported({});
  return summary;
}

}  // namespace tilewright::onnx
