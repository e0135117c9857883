#include "frontends/tensorflow/importer.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/output_request.h"
#include "frontends/tensorflow/control_flow.h"
#include "frontends/tensorflow/converters.h"
#include "frontends/tensorflow/inline_functions.h"
#include "frontends/tensorflow/regions.h"
#include "frontends/tensorflow/select_nodes.h"
#include "frontends/tensorflow/sink_transposes.h"
#include "frontends/unsupported_nodes.h"
#include "graph/block_graphs.h"
#include "te/ops/broadcast.h"

namespace tilewright::tensorflow {
namespace {

using Nodes = std::vector<FileNode>;

constexpr size_t kMostShown = 8;

std::string plain_name(const std::string& name) { return TensorName::parse(name).text(); }

std::string list_names(std::vector<std::string> names) {
  const size_t count = names.size();
  names.resize(std::min(count, kMostShown));
  const std::string list = join(map_each(names, quote));
  return count > kMostShown ? fmt::format("{} and {} more", list, count - kMostShown) : list;
}

/// What the flags ask of a graph, and the nodes that this takes.
struct Selection {
  ImportOptions options;
  OutputRequest request;
  Nodes nodes;
  std::vector<std::string> warnings;
};

Selection select(GraphFile file, const ImportOptions& given) {
  ImportOptions options = with_plain_names(given);
  auto known = map_each(file.nodes, [](const FileNode& node) { return node.name; });
  for (const std::string& name : options.gradients) {
    if (contains(known, TensorName::parse(name).node)) add_once(known, name);
  }
  const std::vector<std::string> sinks = find_sinks(file);
  inline_functions(file);
  OutputRequest request(options, sinks, std::move(known));
  std::vector<std::string> outputs = request.imported();
  const bool has_no_outputs = outputs.empty();
  // Where nothing is a sink, there may be a cycle, which says more.
  if (has_no_outputs)
    outputs = map_each(file.nodes, [](const FileNode& node) { return node.name; });
  std::vector<std::string> settable;
  for (const FileNode& node : file.nodes) {
    if (node.op.starts_with("Placeholder")) settable.push_back(node.name);
  }
  Nodes nodes = select_nodes(std::move(file.nodes), outputs, options);
  // One that only chooses between branches has done its work.
  std::erase_if(options.constants, [&](const auto& entry) {
    return contains(settable, entry.first) &&
           std::ranges::count(nodes, entry.first, &FileNode::name) == 0;
  });
  if (has_no_outputs) {
    refuse("the graph has no result that depends on an input; name an output with --output");
  }

  std::vector<std::string> warnings;
  if (options.outputs.empty()) {
    warnings.push_back(fmt::format("no --output is given, so the outputs are the graph's sinks: {}",
                                   list_names(sinks)));
  }
  for (const FileNode& node : nodes) {
    if (node.op != "PlaceholderWithDefault") continue;
    warnings.push_back(fmt::format("{} takes its default; to make it an input, give it a --shape",
                                   quote(node.name)));
  }
  return {std::move(options), std::move(request), std::move(nodes), std::move(warnings)};
}

bool is_input(const FileNode& node) { return node.op == "Placeholder"; }

bool is_variable(const FileNode& node) {
  const auto* type = node.find<StoredType>("dtype");
  return node.op == "Variable" || node.op == "VariableV2" || node.op == "VarHandleOp" ||
         (is_input(node) && type != nullptr && type->name == "DT_RESOURCE");
}

void check_frozen(const Nodes& nodes) {
  std::vector<std::string> variables;
  for (const FileNode& node : nodes) {
    if (is_variable(node)) variables.push_back(node.name);
  }
  if (variables.empty()) return;
  refuse(
      "the graph is not frozen: the values of its variables ({}) are not in the file; freeze it "
      "with convert_variables_to_constants_v2, or convert_variables_to_constants in TensorFlow 1",
      list_names(variables));
}

std::vector<UnsupportedOperator> find_unsupported(const Nodes& nodes) {
  std::vector<Node> unsupported;
  for (const FileNode& node : nodes) {
    if (!is_input(node) && !is_control_flow(node.op) && !all_converters().contains(node.op))
      unsupported.push_back(node.origin());
  }
  return group_by_operator(unsupported);
}

void check_supported(const Nodes& nodes) {
  const std::vector<UnsupportedOperator> unsupported = find_unsupported(nodes);
  const auto calls_function = [](const UnsupportedOperator& each) {
    return each.op.ends_with("PartitionedCall") || each.op.ends_with("If") ||
           each.op.ends_with("While");
  };
  const auto is_in_arm = [&](const FileNode& node) {
    return node.region.find_first_of("TF") != std::string::npos &&
           std::ranges::count(unsupported, node.op, &UnsupportedOperator::op) > 0;
  };
  std::string advice;
  if (std::ranges::any_of(unsupported, calls_function)) {
    advice =
        "The file lacks a function that it calls; freeze the graph with aggressive_inlining=True";
  } else if (std::ranges::any_of(nodes, is_in_arm)) {
    std::vector<std::string> flags;
    for (const FileNode& node : nodes) {
      const auto* type = node.find<StoredType>("dtype");
      if (is_input(node) && (type == nullptr || type->known == DType::Bool))
        flags.push_back(node.name);
    }
    advice =
        fmt::format("Some lie in a branch, which goes if --set fixes the input that chooses it{}",
                    flags.empty() ? "" : ", such as " + list_names(flags));
  }
  refuse_if_any(unsupported, "docs/tensorflow.md", advice);
}

/// See frontends/loose_axes.h.
RankUse rank_use(const FileNode& node) {
  static const Converters elementwise = elementwise_converters();
  if (node.op == "Reshape" || node.op == "Size") return RankUse::None;
  if (node.op == "Softmax" || node.op == "LogSoftmax") return RankUse::LastAxis;
  const bool broadcasts = elementwise.contains(node.op) && node.op != "Select";
  return broadcasts || node.op == "Identity" ? RankUse::Broadcasts : RankUse::Any;
}

DeclaredShape declared_shape(const FileNode& node) {
  const auto* shape = node.find<DeclaredShape>("shape");
  return shape != nullptr ? *shape : std::nullopt;
}

class Importer {
 public:
  explicit Importer(const ImportOptions& options) : options_(options) {}

  void add_inputs(const Nodes& nodes, int producer) {
    constexpr int kFirstWithScalarInputs = 22;  // Before it, no axes also meant any shape.
    std::vector<DeclaredInput> declared;
    for (const FileNode& node : nodes) {
      if (!is_input(node)) break;
      DeclaredShape shape = declared_shape(node);
      if (producer < kFirstWithScalarInputs && shape && shape->empty() &&
          options_.shapes.contains(node.name)) {
        shape.reset();
      }
      declared.push_back({node.name, shape});
    }
    const std::vector<Shape> shapes = resolve_input_shapes(declared, with_samples(declared));
    for (size_t i = 0; i < shapes.size(); ++i) {
      const FileNode& node = nodes[i];
      const Tensor input = in_context(node.origin().describe(), [&] {
        return scope_.builder.add_input(node.name, Call(node, scope_).type("dtype"), shapes[i],
                                        options_.constants);
      });
      define(node, {input});
    }
  }

  void add_others(const Nodes& nodes) {
    add_nodes(nodes, scope_, [&](const FileNode& node) { add_node(node); });
  }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return scope_.builder.warnings; }

  void add_node(const FileNode& node) {
    try {
      Call call(node, scope_);
      std::vector<Tensor> results = all_converters().at(node.op)(call).tensors;
      call.check_inputs();
      for (size_t i = 0; i < results.size(); ++i) {
        // An operator may hand back its operand, whose gradient also counts its other readers.
        if (wants_gradient(node, i) && results[i].buffer().provenance() == nullptr) {
          results[i] = ops::map_elements("copy", results[i], std::identity());
        }
      }
      results = scope_.builder.add_node({node.name, node.op}, results);
      const auto operands =
          map_each(node.inputs, [&](const TensorName& name) { return scope_.tensor(name); });
      for (const SizeCheck& check :
           scope_.builder.loose_axes.follow(rank_use(node), operands, results))
        scope_.builder.add_check({node.name, node.op}, check);
      define(node, map_each(results, [&](const Tensor& x) { return scope_.builder.settled(x); }));
    } catch (const UserError& error) {
      refuse("{}: {}{}", node.origin().describe(), error.what(), list_inputs(node));
    }
  }

  Graph finish(const std::vector<std::string>& outputs) && {
    for (const std::string& output : outputs) {
      const TensorName name = TensorName::parse(output);
      const Tensor& tensor = scope_.tensor(name);
      if (scope_.complex.contains(tensor.buffer())) {
        refuse("the output {} is complex; return its magnitudes or its parts", quote(output));
      }
      scope_.builder.add_output(output, tensor);
    }
    BlockGraphs blocks(std::move(scope_.builder).finish());
    blocks.for_each(
        [&](Graph& block) { sink_transposes(block, scope_.transposed, scope_.watched); });
    return std::move(blocks).joined();
  }

 private:
  /// Sizes have no names here, but by convention the first is the batch, which for anything larger
  /// than the rows of a matrix is typically 1.
  [[nodiscard]] ImportOptions with_samples(const std::vector<DeclaredInput>& inputs) const {
    ImportOptions options = options_;
    const auto is_open = [](const DeclaredSize& size) {
      return size == DeclaredSize(std::string());
    };
    for (const auto& [name, shape] : inputs) {
      if (!shape || shape->size() < 2 || !is_open(shape->front())) continue;
      if (shape->size() > 2 || is_open(shape->back())) options.samples.insert({name + "_0", {1}});
    }
    return options;
  }

  [[nodiscard]] bool wants_gradient(const FileNode& node, size_t index) const {
    return contains(options_.gradients, TensorName{node.name, index}.text());
  }

  void define(const FileNode& node, const std::vector<Tensor>& results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (!wants_gradient(node, i)) continue;
      scope_.builder.hide_value(results[i]);
      scope_.watched.insert(results[i].buffer());
    }
    scope_.entries.emplace(node.name, Scope::Entry{&node, results});
  }

  /// Operators speak of "the weights"; this ties their roles to the user's names.
  [[nodiscard]] std::string list_inputs(const FileNode& node) const {
    std::string text;
    for (size_t i = 0; i < std::min(node.inputs.size(), kMostShown); ++i) {
      const TensorName& name = node.inputs[i];
      const auto entry = scope_.entries.find(name.node);
      if (entry == scope_.entries.end() || name.index >= entry->second.results.size()) continue;
      text += fmt::format("\n  input {}: {}, {}", i, quote(name.text()),
                          ops::type_of(scope_.tensor(name)));
    }
    return text;
  }

  const ImportOptions& options_;
  Scope scope_;
};

DeclaredPort describe_input(const FileNode& node) {
  const auto* type = node.find<StoredType>("dtype");
  std::string name = "?";
  if (type != nullptr) name = type->known ? to_string(*type->known) : type->name;
  return {node.name, name + to_string(declared_shape(node))};
}

}  // namespace

ImportOptions with_plain_names(const ImportOptions& given) {
  ImportOptions options = given;
  options.outputs = map_each(given.outputs, plain_name);
  options.gradients = map_each(given.gradients, plain_name);
  options.shapes.clear();
  for (const auto& [name, dims] : given.shapes) options.shapes[plain_name(name)] = dims;
  options.constants.clear();
  for (const auto& [name, value] : given.constants)
    options.constants.emplace(plain_name(name), value);
  options.states.clear();
  for (const auto& [output, input] : given.states)
    options.states[plain_name(output)] = plain_name(input);
  return options;
}

Model import_model(GraphFile file, const ImportOptions& options) {
  const int producer = file.producer;
  Selection selection = select(std::move(file), options);
  check_frozen(selection.nodes);
  check_supported(selection.nodes);
  Importer importer(selection.options);
  importer.add_inputs(selection.nodes, producer);
  importer.add_others(selection.nodes);
  append(selection.warnings, importer.warnings());
  Model model{selection.request.fulfil(std::move(importer).finish(selection.request.imported()))};
  model.warnings = std::move(selection.warnings);
  return model;
}

ModelSummary summarize(GraphFile file, const ImportOptions& options) {
  ModelSummary summary;
  summary.format = file.is_text ? "TensorFlow graph, as text" : "TensorFlow graph";
  if (file.producer != 0) summary.format += fmt::format(", version {}", file.producer);
  const Selection selection = select(std::move(file), options);
  for (const FileNode& node : selection.nodes) {
    if (is_input(node)) {
      summary.inputs.push_back(describe_input(node));
    } else if (const auto* value = node.find<StoredTensor>("value")) {
      summary.weight_bytes += std::ssize(value->bytes);
    } else {
      ++summary.operator_counts[node.op];
    }
  }
  for (const std::string& name : selection.request.returned())
    summary.outputs.push_back({name, "?"});
  summary.unsupported = find_unsupported(selection.nodes);
  return summary;
}

}  // namespace tilewright::tensorflow
