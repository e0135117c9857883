#include "graph/drop_dead_stages.h"

namespace tilewright {
namespace {

/// The sizes that the runtime uses itself.
std::vector<Var> sizes_between_blocks(const Graph& graph) {
  std::vector<Var> sizes = graph.control.tested_sizes();
  for (const SizeCheck& check : graph.program.checks) append(sizes, vars_in(check.condition));
  for (const BasicBlock& block : graph.control.blocks) {
    for (const SizeCheck& check : block.checks) append(sizes, vars_in(check.condition));
    for (const SizeUpdate& update : block.updates) append(sizes, vars_in(update.value));
  }
  return sizes;
}

std::unordered_set<Buffer> live_tensors(const Graph& graph) {
  std::unordered_map<Buffer, const Stage*> stages;
  std::unordered_map<Var, Buffer> sources;
  for (const Stage& stage : graph.program.stages) {
    stages.emplace(stage.tensor, &stage);
    if (stage.defines_size) sources.emplace(*stage.defines_size, stage.tensor);
  }
  std::unordered_map<Buffer, std::vector<Buffer>> values;
  for (const BasicBlock& block : graph.control.blocks) {
    for (const Transfer& transfer : block.transfers)
      values[transfer.variable].push_back(transfer.value);
  }

  std::vector<Buffer> pending = graph.program.outputs;
  const auto keep_sources = [&](const std::vector<Var>& sizes) {
    for (const Var& size : sizes) {
      if (sources.contains(size)) pending.push_back(sources.at(size));
    }
  };
  keep_sources(sizes_between_blocks(graph));
  for (const Port& input : graph.inputs) pending.push_back(input.tensor);
  std::unordered_set<Buffer> live;
  while (!pending.empty()) {
    const Stage& stage = *stages.at(pending.back());
    pending.pop_back();
    if (!live.insert(stage.tensor).second) continue;
    append(pending, stage.operands());
    if (values.contains(stage.tensor)) append(pending, values.at(stage.tensor));
    keep_sources(stage.sizes());
  }
  return live;
}

}  // namespace

void drop_dead_stages(Graph& graph) {
  if (graph.control.blocks.empty()) {
    graph.program = without_dead_stages(std::move(graph.program));
    return;
  }
  const std::unordered_set<Buffer> live = live_tensors(graph);
  std::vector<Stage> stages;
  size_t position = 0;
  for (BasicBlock& block : graph.control.blocks) {
    for (; position < block.end; ++position) {
      Stage& stage = graph.program.stages[position];
      if (live.contains(stage.tensor)) stages.push_back(std::move(stage));
    }
    block.end = stages.size();
    std::erase_if(block.transfers,
                  [&](const Transfer& transfer) { return !live.contains(transfer.variable); });
  }
  graph.program.stages = std::move(stages);
}

}  // namespace tilewright
