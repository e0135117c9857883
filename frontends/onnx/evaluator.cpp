#include "frontends/onnx/evaluator.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/onnx/converters.h"
#include "frontends/onnx/flow_call.h"
#include "frontends/onnx/limits.h"
#include "frontends/onnx/nesting.h"
#include "frontends/onnx/old_opsets.h"
#include "frontends/onnx/operand_types.h"
#include "frontends/onnx/rank_use.h"
#include "ir/formula_size.h"
#include "te/ops/broadcast.h"

namespace tilewright::onnx {
namespace {

/// A node or a body that adds nothing to the model still takes time.
constexpr double kVisitBytes = kBytesPerOperation / 4.0;

void check_opset(int64_t opset, std::string_view owner) {
  if (opset == 0)
    refuse("{} declares no opset, so the file may be truncated; export it again", owner);
  if (opset >= kOldestOpset && opset <= kNewestOpset) return;
  refuse("{} has opset {}, but {} to {} are supported; convert it with onnx.version_converter",
         owner, opset, kOldestOpset, kNewestOpset);
}

bool has_references(const FileNode& node) {
  return std::ranges::any_of(node.attributes, [](const auto& entry) {
    return std::holds_alternative<AttributeReference>(entry.second);
  });
}

/// What the sparse tensors among the attributes grow to.
double sparse_footprint(const FileNode& node) {
  double bytes = 0;
  for (const auto& [name, attribute] : node.attributes) {
    const auto* tensor = std::get_if<StoredTensor>(&attribute);
    if (tensor != nullptr && !tensor->sparse_parts.empty()) bytes += footprint(*tensor);
  }
  return bytes;
}

/// Operators speak of "the weights"; this ties their roles to the user's names.
std::string list_inputs(const FileNode& node, const Values& operands) {
  constexpr size_t kMostShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(operands.size(), kMostShown); ++i) {
    if (node.inputs[i].empty()) continue;
    text += fmt::format("\n  input {}: {}, {}", i, quote(node.inputs[i]), describe(operands[i]));
  }
  return text;
}

void check_formulas(const Tensor& result) {
  constexpr int64_t kLongestFormula = 2000;
  for (const Index& size : result.shape()) {
    if (!is_longer_than(size, kLongestFormula)) continue;
    refuse(
        "a size of its result is a formula of more than {} symbols and operations; fix the inputs' "
        "sizes with --dim",
        kLongestFormula);
  }
}

Values unknown_results(const FileNode& node) { return Values(node.outputs.size(), Unknown()); }

}  // namespace

Evaluator::Evaluator(ModelFile& file, const Outline& outline, const ImportOptions& options,
                     Reach& reach)
    : file_(file), outline_(outline), options_(options), reach_(reach) {}

std::optional<Model> Evaluator::evaluate(const std::vector<std::string>& outputs) && {
  // A model that only calls functions needs no opset of its own.
  if (file_.opset != 0 || file_.functions.empty()) check_opset(file_.opset, "the model");
  Scope scope{.graph = file_.graph, .opset = file_.opset};
  add_inputs(scope);
  const Values results = run_nodes(scope, 0, outputs);
  if (any_unknown(results)) return std::nullopt;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor output = as_tensor(results[i], "the output " + quote(outputs[i]));
    sub_bytes_.check_output(outputs[i], output);
    builder_.add_output(outputs[i], output);
  }
  const std::vector<std::string> warnings = builder_.warnings;
  return Model{std::move(builder_).finish(), {}, warnings};
}

void Evaluator::add_inputs(Scope& scope) {
  const std::vector<FilePort>& ports = file_.graph.inputs;
  for (const FilePort& port : ports) {
    if (port.is_tensor) continue;
    refuse(
        "input {} is not a tensor, and a library takes no sequences, maps or optionals; export the "
        "model with tensors as inputs",
        quote(port.name));
  }
  const std::vector<Shape> shapes = resolve_input_shapes(
      map_each(ports, [](const FilePort& port) { return DeclaredInput{port.name, port.shape}; }),
      options_);
  for (size_t i = 0; i < ports.size(); ++i) {
    const FilePort& port = ports[i];
    scope.values.emplace(port.name, in_context("input " + quote(port.name), [&] {
                           return builder_.add_input(port.name, element_type(port.type_code),
                                                     shapes[i], options_.constants);
                         }));
  }
}

Values Evaluator::run_nodes(Scope& scope, size_t first, const std::vector<std::string>& outputs) {
  const std::vector<const FileNode*>& nodes = outline_.plan(scope.graph).nodes;
  for (size_t i = first; i < nodes.size(); ++i) {
    const FileNode& node = *nodes[i];
    Values operands = operands_of(scope, node);
    try {
      within(node, scope.depth,
             [&] { define_outputs(scope, node, apply(scope, node, std::move(operands))); });
    } catch (const Diverges& fork) {
      return run_on_both_sides(scope, i, fork, outputs);
    }
  }
  return map_each(outputs, [&](const std::string& name) { return look_up(scope, name); });
}

/// Exporters write "squeeze this axis if it is 1" as such an If. Most often the nodes after it then
/// suit only 'then_branch', so the other side goes first, and is soon refused.
Values Evaluator::run_on_both_sides(const Scope& scope, size_t position, const Diverges& fork,
                                    const std::vector<std::string>& outputs) {
  constexpr int kMostOpenForks = 3;  // Each may double the rest of the model.
  const FileNode& node = *outline_.plan(scope.graph).nodes[position];
  const auto run_side = [&](bool holds) {
    Scope side = scope;
    within(node, scope.depth, [&] {
      define_outputs(side, node, convert_flow(side, node, operands_of(side, node), holds));
    });
    return run_nodes(side, position + 1, outputs);
  };
  const Node origin{scope.path + node.name, node.op};
  const int outer_forks = open_forks_;
  const size_t block = builder_.last_block();
  const auto add_arm = [&](bool is_else) {
    open_forks_ = outer_forks + (builder_.last_block() > block ? 1 : 0);
    return run_side(!is_else);
  };
  std::optional<Values> results;
  try {
    if (outer_forks < kMostOpenForks) {
      results = add_branch_of_values(
          builder_, {origin, !fork.condition, {"'else_branch'", {}}, {"'then_branch'", {}}, true},
          add_arm);
    }
  } catch (const ArmsDiffer&) {
    results.reset();
  }
  open_forks_ = outer_forks;
  if (results) return *results;
  if (!builder_.known_condition(fork.flag)) {
    refuse("{}: the results' ranks depend on the condition{}; choose a branch with --set",
           Node{node.name, node.op}.describe(), builder_.dependence_of(fork.flag));
  }
  builder_.add_check(origin, {fork.condition,
                              "with these sizes the results would have other ranks; compile for "
                              "them with --dim"});
  return run_side(true);
}

Values Evaluator::operands_of(const Scope& scope, const FileNode& node) {
  return map_each(node.inputs, [&](const std::string& name) {
    return name.empty() ? Omitted() : look_up(scope, name);
  });
}

Values Evaluator::run_inner(Scope scope, Values inputs) {
  const FileGraph& graph = scope.graph;
  double bytes = 0;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const FilePort& port : *ports) bytes += footprint(port.name);
  }
  expansion_.add_bytes(bytes + kVisitBytes);
  inputs.resize(graph.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    scope.values.emplace(graph.inputs[i].name, std::move(inputs[i]));
  return run_nodes(scope, 0, map_each(graph.outputs, std::mem_fn(&FilePort::name)));
}

Value Evaluator::look_up(const Scope& scope, const std::string& name) {
  for (const Scope* place = &scope; place != nullptr; place = place->outer) {
    if (const auto found = place->values.find(name); found != place->values.end())
      return found->second;
    const auto& initializers = outline_.plan(place->graph).initializers;
    if (const auto found = initializers.find(name); found != initializers.end()) {
      return weight(place->graph, found->second);
    }
  }
  internal_error("the outline has checked that every name is defined");
}

/// An initializer is decoded when it is first read.
Tensor Evaluator::weight(const FileGraph& graph, size_t position) {
  const StoredTensor& stored = graph.initializers[position];
  if (const auto found = weights_.find(&stored); found != weights_.end()) return found->second;
  Tensor tensor = in_context("initializer " + quote(stored.name), [&] {
    if (!stored.sparse_parts.empty()) expansion_.add_bytes(footprint(stored));
    return builder_.add_constant(stored.name, decode(stored, file_.folders));
  });
  if (&graph == &file_.graph) {
    std::string().swap(file_.graph.initializers[position].bytes);
    if (contains(options_.gradients, stored.name)) builder_.hide_value(tensor);
  }
  weights_.emplace(&stored, tensor);
  sub_bytes_.note(tensor, stored.type_code);
  return tensor;
}

void Evaluator::define_outputs(Scope& scope, const FileNode& node, const Values& results) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    if (i >= results.size()) {
      refuse("output {} ({}) is not supported: in inference this operator has {}; remove it", i,
             quote(name), results.size());
    }
    Value result = results[i];
    const auto* tensor = std::get_if<Tensor>(&results[i]);
    if (tensor != nullptr && scope.depth == 0 && contains(options_.gradients, name)) {
      // A node may hand back its operand, whose gradient also counts its other readers.
      const Tensor copy =
          add(scope, node, {ops::map_elements("copy", *tensor, std::identity())}, false).front();
      builder_.hide_value(copy);
      result = copy;
    }
    scope.values.emplace(name, std::move(result));
  }
}

Values Evaluator::apply(const Scope& scope, const FileNode& node, Values operands) {
  const bool is_repeat = expansion_.note_visit(node);
  if (is_repeat) expansion_.add_bytes(kVisitBytes);
  if (const auto found = constants_.find(&node); found != constants_.end()) return found->second;
  expansion_.add_bytes(is_repeat ? footprint(node) : sparse_footprint(node));
  if (file_.functions.contains(node.op)) return call_function(scope, node, std::move(operands));

  const bool is_flow = flow_converters().contains(node.op);
  if (any_unknown(operands) || (!is_flow && !all_converters().contains(node.op))) {
    reach_.leave_undecided(node);
    return unknown_results(node);
  }
  check_opset(scope.opset, scope.bindings != nullptr ? "the function" : "the model");
  auto resolved =
      has_references(node) ? std::optional(with_attributes_resolved(scope, node)) : std::nullopt;
  if (scope.opset < kFirstBroadcastingOpset)
    resolved = upgraded(resolved.value_or(node), scope.opset, operands, builder_);
  const FileNode& plain = resolved ? *resolved : node;
  if (is_flow) return convert_flow(scope, plain, std::move(operands));
  Values results = convert(scope, plain, operands, is_repeat);
  if (scope.depth > 0 && node.op == "Constant" && !resolved) constants_.emplace(&node, results);
  return results;
}

/// Null for a reference to an attribute that the call leaves out.
const Attribute* Evaluator::resolve(const Scope& scope, const Attribute& attribute) {
  const auto* reference = std::get_if<AttributeReference>(&attribute);
  if (reference == nullptr) return &attribute;
  if (scope.bindings == nullptr) {
    refuse("an attribute refers to {}, but the node is in no function; give it a value",
           quote(reference->name));
  }
  const auto found = scope.bindings->find(reference->name);
  return found != scope.bindings->end() ? found->second : nullptr;
}

FileNode Evaluator::with_attributes_resolved(const Scope& scope, const FileNode& node) {
  FileNode plain{node.name, node.op, node.inputs, node.outputs};
  for (const auto& [name, written] : node.attributes) {
    const Attribute* attribute = resolve(scope, written);
    if (attribute == nullptr) continue;
    if (attribute != &written && std::holds_alternative<Subgraph>(*attribute)) {
      refuse(
          "the attribute {} takes its graph from the function's call, which is not supported; "
          "inline the function with onnx.inliner",
          quote(name));
    }
    expansion_.add_bytes(footprint(*attribute));
    plain.attributes.emplace(name, *attribute);
  }
  return plain;
}

Values Evaluator::call_function(const Scope& scope, const FileNode& node, Values operands) {
  const FileFunction& function = file_.functions.at(node.op);
  const FileGraph& body = function.body;
  if (operands.size() > body.inputs.size() || node.outputs.size() > body.outputs.size()) {
    refuse("it has {} inputs and {} outputs, but the function only {} and {}; remove the others",
           operands.size(), node.outputs.size(), body.inputs.size(), body.outputs.size());
  }
  Bindings bindings;
  for (const std::string& name : function.attributes) {
    expansion_.add_bytes(footprint(name));
    const auto fallback = function.defaults.find(name);
    bindings[name] = fallback != function.defaults.end() ? &fallback->second : nullptr;
  }
  for (const auto& [name, written] : node.attributes) {
    if (!bindings.contains(name)) {
      const std::string hint = suggest(name, function.attributes);
      refuse("the function has no attribute {}{}", quote(name),
             hint.empty() ? "; remove it" : hint);
    }
    if (const Attribute* given = resolve(scope, written)) bindings[name] = given;
  }
  return run_inner(
      {body, nullptr, function.opset, &bindings, path_inside(scope.path, node), scope.depth + 1},
      std::move(operands));
}

Values Evaluator::convert_flow(const Scope& scope, const FileNode& node, Values operands,
                               std::optional<bool> condition) {
  const auto run = [&](const FileGraph& graph, Values inputs) {
    reach_.entered.insert(&graph);
    return run_inner({graph, &scope, scope.opset, scope.bindings, path_inside(scope.path, node),
                      scope.depth + 1},
                     std::move(inputs));
  };
  const auto add_made = [&](const std::vector<Tensor>& tensors) {
    return add(scope, node, tensors, true);
  };
  const auto leave_undecided = [&] { reach_.leave_undecided(node); };
  const std::vector<Tensor> flags = node.op == "If" ? tensors_in(operands) : std::vector<Tensor>();
  try {
    FlowCall call({scope.opset, file_.folders}, node, std::move(operands), builder_,
                  {run,
                   add_made,
                   [&](const std::function<void()>& work) { expansion_.rehearse(work); },
                   leave_undecided,
                   {scope.path + node.name, node.op},
                   !options_.gradients.empty(),
                   condition});
    Values results = flow_converters().at(node.op)(call);
    call.check_all_seen();
    for (const Value& result : results) {
      const auto* sequence = std::get_if<Sequence>(&result);
      if (sequence != nullptr)
        expansion_.add_bytes(static_cast<double>(sequence->tensors->size() * sizeof(Tensor)));
    }
    return results;
  } catch (const FlowCall::Blocked&) {
    if (!flags.empty() && !builder_.value_of(flags.front())) {
      reach_.open_branches.push_back(Node{node.name, node.op}.describe() +
                                     builder_.dependence_of(flags.front()));
    }
    return unknown_results(node);
  }
}

Values Evaluator::convert(const Scope& scope, const FileNode& node, const Values& operands,
                          bool is_repeat) {
  // The one ordinary operator that also takes sequences and optionals.
  if (node.op == "Identity" && operands.size() == 1 && !std::holds_alternative<Tensor>(operands[0]))
    return operands;
  const auto call_with = [&](const HalfPrecision::Operands& inputs) {
    try {
      check_operand_types(node, operands);
      const Setting setting{.opset = scope.opset,
                            .folders = file_.folders,
                            .sub_byte_codes = sub_bytes_.codes_for(node, inputs)};
      Call call(setting, node, inputs, builder_);
      const std::vector<Tensor> tensors = all_converters().at(node.op)(call).tensors;
      call.check_all_seen();
      return tensors;
    } catch (const UserError& error) {
      refuse("{}{}", error.what(), list_inputs(node, operands));
    }
  };
  const HalfPrecision::Operands inputs = tensors_among(operands);
  const std::vector<Tensor> declared = call_with(inputs);
  const std::optional<DType> factor_type = HalfPrecision::factor_type(node.op, inputs);
  const auto add_cast = [&](const Tensor& cast) {
    return add(scope, node, {cast}, is_repeat, factor_type).front();
  };
  halves_.enter(builder_.epoch());
  const std::optional<HalfPrecision::Operands> widened = halves_.widen(node.op, inputs, add_cast);
  const std::vector<Tensor> tensors = widened ? call_with(*widened) : declared;

  Values results(std::min(tensors.size(), node.outputs.size()));
  std::vector<Tensor> wanted;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!node.outputs[i].empty()) wanted.push_back(tensors[i]);
  }
  const std::vector<Tensor> handles = add(scope, node, wanted, is_repeat, factor_type);
  for (size_t i = 0, next = 0; i < results.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i == 0) sub_bytes_.note_result(node, inputs, handles.front());
    results[i] = halves_.narrow(handles[next++], declared[i].type(), add_cast);
  }
  for (const SizeCheck& check : builder_.loose_axes.follow(
           rank_use(node, scope.opset), tensors_in(operands), tensors_in(results)))
    builder_.add_check({scope.path + node.name, node.op}, check);
  return results;
}

std::vector<Tensor> Evaluator::add(const Scope& scope, const FileNode& node,
                                   const std::vector<Tensor>& tensors, bool is_expansion,
                                   std::optional<DType> factor_type) {
  std::ranges::for_each(tensors, check_formulas);
  const Program added = collect(tensors);
  if (is_expansion) {
    // A stage with many operands, such as a long Concat, is as much work as many small ones.
    for (const Stage& stage : added.stages)
      expansion_.add_operations(1 + (static_cast<double>(stage.operands().size()) / 8));
    expansion_.add_bytes(static_cast<double>(node.name.size()));
  }
  return map_each(builder_.add_stages({scope.path + node.name, node.op, {}, factor_type}, added),
                  [&](const Tensor& handle) { return builder_.settled(handle); });
}

}  // namespace tilewright::onnx
