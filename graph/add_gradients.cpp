#include "graph/add_gradients.h"

#include <map>
#include <set>

#include "ir/error.h"
#include "te/autodiff/differentiate.h"

namespace tilewright {
namespace {

std::vector<autodiff::Seed> add_seeds(Graph& graph) {
  std::vector<autodiff::Seed> seeds;
  std::set<std::string> seeded;
  for (const auto& [name, tensor] : graph.outputs) {
    if (!is_float(tensor.type()) || !seeded.insert(name).second) continue;
    const Buffer seed(gradient_name(name), tensor.type(), tensor.shape());
    graph.program.stages.push_back({seed, Input{}});
    graph.inputs.push_back({seed.name(), seed});
    seeds.push_back({tensor, seed});
  }
  return seeds;
}

void add_stages(Graph& graph, const autodiff::Backward& backward) {
  std::map<size_t, size_t> gradient_nodes;
  const auto node_for = [&](const Buffer& origin) {
    const auto forward = graph.origins.find(origin);
    if (forward == graph.origins.end()) {  // An input or a weight that nothing reads.
      graph.nodes.push_back({origin.name(), "Grad"});
      return graph.nodes.size() - 1;
    }
    const auto [entry, is_new] =
        gradient_nodes.emplace(forward->second.front(), graph.nodes.size());
    if (is_new) {
      Node node = graph.nodes[entry->first];
      node.op += "Grad";
      node.factor_type.reset();  // Small gradients would vanish in 16 bits.
      graph.nodes.push_back(std::move(node));
    }
    return entry->second;
  };
  for (size_t i = 0; i < backward.stages.size(); ++i) {
    const size_t node = node_for(backward.origins[i]);
    graph.program.stages.push_back(backward.stages[i]);
    graph.origins[backward.stages[i].tensor] = {node};
  }
}

}  // namespace

void add_gradients(Graph& graph, const std::vector<Port>& with_respect_to) {
  if (graph.control.blocks.size() > 1) {
    refuse(
        "gradients cannot flow through {}, which only a call can decide; fix what it depends on "
        "with --dim or --set",
        graph.control.blocks[1].title);
  }
  const std::vector<autodiff::Seed> seeds = add_seeds(graph);
  const autodiff::Backward backward = autodiff::differentiate(
      graph.program, seeds, map_each(with_respect_to, [](const Port& p) { return p.tensor; }));
  add_stages(graph, backward);
  for (BasicBlock& only : graph.control.blocks) only.end = graph.program.stages.size();
  for (size_t i = 0; i < with_respect_to.size(); ++i) {
    graph.outputs.push_back({gradient_name(with_respect_to[i].name), backward.gradients[i]});
    graph.program.outputs.push_back(backward.gradients[i]);
  }
}

}  // namespace tilewright
