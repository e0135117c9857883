#include "graph/graph.h"

#include <algorithm>
#include <set>

#include "ir/error.h"
#include "ir/extents.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

/// How often the interpreter evaluates a stage that has no symbolic sizes.
double steps_of(const Stage& stage) {
  return point_count(stage.axes()) * point_count(stage.reduced_axes());
}

}  // namespace

std::string Node::describe() const {
  return fmt::format("{}node {} ({})", place.empty() ? "" : place + ": ", quote(name), op);
}

bool replace_stages(Graph& graph, const std::function<std::vector<Stage>(const Stage&)>& rule) {
  std::vector<Stage> stages;
  bool has_changed = false;
  for (const Stage& stage : graph.program.stages) {
    const std::vector<Stage> added = rule(stage);
    has_changed |= !added.empty();
    if (added.empty()) stages.push_back(stage);
    for (const Stage& each : added) {
      graph.origins[each.tensor] = std::vector(graph.origins[stage.tensor]);
      stages.push_back(each);
    }
  }
  graph.program.stages = std::move(stages);
  return has_changed;
}

Tensor GraphBuilder::add_input(const std::string& name, DType type, Shape shape) {
  const Buffer tensor = placeholder(name, type, std::move(shape)).buffer().detached();
  add_stage({tensor, Input{}});
  graph_.inputs.push_back({name, tensor});
  return Tensor(tensor);
}

Tensor GraphBuilder::add_constant(const std::string& name, Array data) {
  const Buffer tensor = constant_tensor(name, data).buffer().detached();
  add_stage({tensor, Constant{std::move(data)}});
  return Tensor(tensor);
}

std::vector<Tensor> GraphBuilder::add_node(const Node& node, const std::vector<Tensor>& results) {
  return add_stages(node, collect(results));
}

std::vector<Tensor> GraphBuilder::add_stages(const Node& node, const Program& added) {
  Rewriter name_checks([&](const Expr& part) {
    const auto* check = part.as<Require>();
    if (check == nullptr) return part;
    return require(check->condition, check->value, node.describe() + ": " + check->message);
  });
  if (graph_.nodes.empty() || graph_.nodes.back() != node) graph_.nodes.push_back(node);
  const size_t position = graph_.nodes.size() - 1;
  for (const Stage& stage : added.stages) {
    ensure(stage.as<Input>() == nullptr, "a graph's inputs come from add_input");
    if (graph_.origins.emplace(stage.tensor, std::vector{position}).second) {
      add_stage(stage.rewritten(name_checks));
    }
  }
  for (const auto& [condition, message] : added.checks) {
    if (!checked_.insert(condition).second) continue;
    graph_.program.checks.push_back({condition, node.describe() + ": " + message});
  }
  return map_each(added.outputs, [](const Buffer& tensor) { return Tensor(tensor); });
}

void GraphBuilder::add_output(const std::string& name, const Tensor& tensor) {
  graph_.outputs.push_back({name, tensor.buffer().detached()});
  graph_.program.outputs.push_back(tensor.buffer().detached());
}

std::optional<Array> GraphBuilder::value_of(const Tensor& tensor) {
  if (!constant_stages_.contains(tensor.buffer())) return std::nullopt;
  std::set<size_t> missing;
  for (std::vector<Buffer> wanted = {tensor.buffer()}; !wanted.empty();) {
    const Buffer next = wanted.back();
    wanted.pop_back();
    const size_t position = constant_stages_.at(next);
    if (values_.contains(next) || !missing.insert(position).second) continue;
    append(wanted, graph_.program.stages[position].operands());
  }
  constexpr double kMostSteps = 1 << 20;
  double steps = 0;
  for (const size_t position : missing) steps += steps_of(graph_.program.stages[position]);
  if (steps > kMostSteps) return std::nullopt;
  SizeValues sizes;
  interpret_stages({map_each(missing, [&](size_t i) { return graph_.program.stages[i]; })}, values_,
                   sizes);
  return values_.at(tensor.buffer());
}

Graph GraphBuilder::finish() && { return std::move(graph_); }

void GraphBuilder::add_stage(Stage stage) {
  const bool is_decided = stage.as<Input>() == nullptr && Program{{stage}, {}}.sizes().empty() &&
                          std::ranges::all_of(stage.operands(), [&](const Buffer& operand) {
                            return constant_stages_.contains(operand);
                          });
  if (is_decided) constant_stages_.emplace(stage.tensor, graph_.program.stages.size());
  graph_.program.stages.push_back(std::move(stage));
}

}  // namespace tilewright
