#include "frontends/onnx/importer.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "frontends/input_file.h"
#include "frontends/node_order.h"
#include "frontends/onnx/converters.h"
#include "frontends/output_request.h"
#include "frontends/unsupported_nodes.h"
#include "te/ops/broadcast.h"
#include "te/ops/operands.h"

namespace tilewright::onnx {
namespace {

using Nodes = std::vector<const FileNode*>;

OutputRequest request_outputs(const ModelFile& file, const ImportOptions& options) {
  const auto name_of = [](const auto& named) { return named.name; };
  std::vector<std::string> known = map_each(file.inputs, name_of);
  append(known, map_each(file.initializers, name_of));
  for (const FileNode& node : file.nodes) append(known, node.outputs);
  std::erase(known, "");
  return {options, map_each(file.outputs, name_of), std::move(known)};
}

Nodes needed_nodes(const ModelFile& file, const std::vector<std::string>& outputs) {
  const auto name_of = [](const auto& named) { return named.name; };
  std::vector<std::string> given = map_each(file.inputs, name_of);
  append(given, map_each(file.initializers, name_of));
  const auto linked = map_each(file.nodes, [](const FileNode& node) {
    return LinkedNode{{node.name, node.op}, node.inputs, node.outputs};
  });
  return map_each(needed_nodes(linked, given, outputs), [&](size_t i) { return &file.nodes[i]; });
}

std::vector<UnsupportedOperator> find_unsupported(const Nodes& nodes) {
  std::vector<Node> unsupported;
  for (const FileNode* node : nodes) {
    if (!all_converters().contains(node->op)) unsupported.push_back({node->name, node->op});
  }
  return group_by_operator(unsupported);
}

void check_opset(int64_t opset) {
  if (opset == 0) refuse("the model declares no opset, so it may be truncated; export it again");
  if (opset >= kOldestOpset && opset <= kNewestOpset) return;
  refuse(
      "the model has opset {}, but {} to {} are supported; convert it with onnx.version_converter",
      opset, kOldestOpset, kNewestOpset);
}

class Importer {
 public:
  Importer(ModelFile& file, const std::vector<std::string>& gradients)
      : file_(file), gradients_(gradients.begin(), gradients.end()) {
    for (StoredTensor& tensor : file.initializers) initializers_.emplace(tensor.name, &tensor);
  }

  void add_inputs(const ImportOptions& options) {
    for (const FilePort& port : file_.inputs) {
      if (port.is_tensor) continue;
      refuse("input {} is not a tensor; sequences, maps and optionals are not supported",
             quote(port.name));
    }
    const std::vector<Shape> shapes = resolve_input_shapes(
        map_each(file_.inputs, [](const FilePort& in) { return DeclaredInput{in.name, in.shape}; }),
        options);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const FilePort& port = file_.inputs[i];
      tensors_.emplace(port.name, in_context("input " + quote(port.name), [&] {
                         return builder_.add_input(port.name, element_type(port.type_code),
                                                   shapes[i]);
                       }));
    }
  }

  void add_node(const FileNode& node) {
    const auto inputs = map_each(node.inputs, [&](const std::string& name) {
      return name.empty() ? std::nullopt : std::optional(tensor(name));
    });
    const Node origin{node.name, node.op};
    try {
      Call call({file_.opset, file_.folder}, node, inputs, builder_);
      const Results results = all_converters().at(node.op)(call);
      call.check_all_seen();
      add_results(origin, node.outputs, results.tensors);
    } catch (const UserError& error) {
      refuse("{}: {}{}", origin.describe(), error.what(), list_inputs(node));
    }
  }

  Graph finish(const std::vector<std::string>& outputs) && {
    for (const std::string& name : outputs) builder_.add_output(name, tensor(name));
    return std::move(builder_).finish();
  }

 private:
  /// An initializer is decoded when it is first read.
  Tensor tensor(const std::string& name) {
    if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
    const StoredTensor stored = std::move(*initializers_.at(name));
    Tensor weight = in_context("initializer " + quote(name), [&] {
      return builder_.add_constant(name, decode(stored, file_.folder));
    });
    define(name, weight);
    return weight;
  }

  void define(const std::string& name, const Tensor& tensor) {
    if (gradients_.contains(name)) builder_.hide_value(tensor);
    tensors_.emplace(name, tensor);
  }

  void add_results(const Node& origin, const std::vector<std::string>& outputs,
                   const std::vector<Tensor>& results) {
    std::vector<std::string> names;
    std::vector<Tensor> wanted;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].empty()) continue;
      if (i >= results.size()) {
        refuse("output {} ({}) is not supported: in inference this operator has {}; remove it", i,
               quote(outputs[i]), results.size());
      }
      names.push_back(outputs[i]);
      // An operator may hand back its operand, whose gradient also counts its other readers.
      const bool needs_copy =
          gradients_.contains(outputs[i]) && results[i].buffer().provenance() == nullptr;
      wanted.push_back(needs_copy ? ops::map_elements("copy", results[i], std::identity())
                                  : results[i]);
    }
    const std::vector<Tensor> handles = builder_.add_node(origin, wanted);
    for (size_t i = 0; i < names.size(); ++i) define(names[i], handles[i]);
  }

  /// Operators speak of "the weights"; this ties their roles to the user's names.
  [[nodiscard]] std::string list_inputs(const FileNode& node) const {
    constexpr size_t kMostShown = 8;
    std::string text;
    for (size_t i = 0; i < std::min(node.inputs.size(), kMostShown); ++i) {
      const std::string& name = node.inputs[i];
      if (name.empty()) continue;
      text += fmt::format("\n  input {}: {}, {}", i, quote(name), ops::type_of(tensors_.at(name)));
    }
    return text;
  }

  const ModelFile& file_;
  std::set<std::string> gradients_;
  ModelBuilder builder_;
  std::unordered_map<std::string, StoredTensor*> initializers_;
  std::unordered_map<std::string, Tensor> tensors_;
};

DeclaredPort describe(const FilePort& port) {
  return {port.name, port.is_tensor ? type_name(port.type_code) + to_string(port.shape) : "?"};
}

int64_t declared_bytes(const StoredTensor& tensor) {
  const std::optional<DType> type = find_type(tensor.type_code);
  if (!type) return std::ssize(tensor.bytes);
  return (element_count({tensor.dims.begin(), tensor.dims.end()}) * byte_size(*type)).value();
}

}  // namespace

Graph import_model(ModelFile file, const ImportOptions& options) {
  const OutputRequest request = request_outputs(file, options);
  const std::vector<std::string> outputs = request.imported();
  if (outputs.empty()) refuse("the model declares no outputs; name one with --output");
  const Nodes nodes = needed_nodes(file, outputs);
  refuse_if_any(find_unsupported(nodes));
  check_opset(file.opset);
  Importer importer(file, options.gradients);
  importer.add_inputs(options);
  for (const FileNode* node : nodes) importer.add_node(*node);
  return request.fulfil(std::move(importer).finish(outputs));
}

ModelSummary summarize(const ModelFile& file, const ImportOptions& options) {
  ModelSummary summary;
  summary.format = fmt::format("ONNX, opset {}", file.opset);
  if (!file.producer.empty()) summary.format += ", from " + file.producer;
  summary.inputs = map_each(file.inputs, describe);
  const OutputRequest request = request_outputs(file, options);
  for (const std::string& name : request.returned()) {
    const auto port = std::ranges::find(file.outputs, name, &FilePort::name);
    summary.outputs.push_back(port != file.outputs.end() ? describe(*port)
                                                         : DeclaredPort{name, "?"});
  }
  for (const StoredTensor& tensor : file.initializers) {
    summary.weight_bytes = checked_add(summary.weight_bytes, declared_bytes(tensor));
  }
  const Nodes nodes = needed_nodes(file, request.imported());
  for (const FileNode* node : nodes) ++summary.operator_counts[node->op];
  summary.unsupported = find_unsupported(nodes);
  return summary;
}

}  // namespace tilewright::onnx
