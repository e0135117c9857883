#include "graph/graph_builder.h"

#include <algorithm>
#include <set>

#include <ranges>
#include "ir/error.h"
#include "ir/extents.h"
#include "ir/growth.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

/// How often the interpreter evaluates a stage that has no symbolic sizes.
double steps_of(const Stage& stage) {
  return point_count(stage.axes()) * point_count(stage.reduced_axes());
}

}  // namespace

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
  for (const SizeCheck& check : added.checks) add_check(node, check);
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

void GraphBuilder::add_check(const Node& node, const SizeCheck& check) {
  if (check.condition.is(1)) return;
  if (!checked_[block(last_block()).region].insert(check.condition).second) return;
  open_checks().push_back({check.condition, node.describe() + ": " + check.message});
}

std::vector<SizeCheck>& GraphBuilder::open_checks() {
  BasicBlock& open = block(last_block());
  return open.region == 0 ? graph_.program.checks : open.checks;
}

size_t GraphBuilder::begin_block(size_t region, size_t dominator) {
  std::vector<BasicBlock>& blocks = graph_.control.blocks;
  blocks.back().end = graph_.program.stages.size();
  blocks.push_back({.region = region, .dominator = dominator, .next = blocks.size() + 1});
  return last_block();
}

Tensor GraphBuilder::add_variable(const std::string& name, DType type, Shape shape) {
  const Buffer tensor = placeholder(name, type, std::move(shape)).buffer().detached();
  add_stage({tensor, Input{}});
  return Tensor(tensor);
}

const RandomState& GraphBuilder::random_state() {
  std::optional<RandomState>& random = graph_.control.random;
  if (!random)
    random = {Var::size("seed_low", 1), Var::size("seed_high", 1), Var::size("draws", 1)};
  return *random;
}

GraphBuilder::Checkpoint GraphBuilder::checkpoint() {
  return {last_block(), open_checks().size(), graph_.program.stages.size()};
}

void GraphBuilder::roll_back(const Checkpoint& checkpoint) {
  std::vector<BasicBlock>& blocks = graph_.control.blocks;
  blocks.resize(checkpoint.block + 1);
  BasicBlock& open = blocks.back();
  open.transfers.clear();
  open.updates.clear();
  open.condition = true;
  open.next = blocks.size();
  checked_.erase(checked_.upper_bound(checkpoint.block), checked_.end());
  for (std::vector<SizeCheck>& checks = open_checks(); checks.size() > checkpoint.checks;
       checks.pop_back()) {
    checked_[open.region].erase(checks.back().condition);
  }
}

std::vector<std::string> GraphBuilder::inputs_behind(const Tensor& tensor) const {
  std::unordered_multimap<Buffer, Buffer> values;
  for (const BasicBlock& each : graph_.control.blocks) {
    for (const Transfer& transfer : each.transfers)
      values.emplace(transfer.variable, transfer.value);
  }
  std::unordered_set<Buffer> tensors{tensor.buffer()};
  std::unordered_set<Var> sizes;
  for (const Stage& stage : std::views::reverse(graph_.program.stages)) {
    const bool is_needed = stage.defines_size && sizes.contains(*stage.defines_size);
    if (!is_needed && !tensors.contains(stage.tensor)) continue;
    for (const Buffer& operand : stage.operands()) tensors.insert(operand);
    for (const Var& size : stage.sizes()) {
      if (stage.is_computed()) sizes.insert(size);
    }
    const auto [first, last] = values.equal_range(stage.tensor);
    for (auto value = first; value != last; ++value) tensors.insert(value->second);
  }
  std::vector<std::string> names;
  for (const auto& [name, input] : graph_.inputs) {
    size_t given = 0;  // A size counts for the first input that has it.
    for (const Var& size : sizes_in(input.shape())) given += sizes.erase(size);
    if (given > 0 || tensors.contains(input)) names.push_back(name);
  }
  return names;
}

Graph GraphBuilder::finish() && {
  ControlFlow& control = graph_.control;
  control.blocks.back().end = graph_.program.stages.size();
  if (control.random) {
    const Var& calls = control.random->calls;
    control.blocks.back().updates.push_back({calls, floor_mod(calls + 1, int64_t{1} << 32)});
  } else if (control.blocks.size() == 1) {
    control.blocks.clear();
  }
  return std::move(graph_);
}

void GraphBuilder::add_stage(Stage stage) {
  const bool is_decided = stage.as<Input>() == nullptr && Program{{stage}, {}}.sizes().empty() &&
                          std::ranges::all_of(stage.operands(), [&](const Buffer& operand) {
                            return constant_stages_.contains(operand);
                          });
  if (is_decided) constant_stages_.emplace(stage.tensor, graph_.program.stages.size());
  graph_.program.stages.push_back(std::move(stage));
}

}  // namespace tilewright
