#include "graph/name_stages.h"

#include <algorithm>
#include <unordered_map>

namespace tilewright {
namespace {

bool has_made_up_name(const Graph& graph, const Buffer& tensor) {
  const auto nodes = graph.origins.find(tensor);
  return nodes != graph.origins.end() && std::ranges::none_of(nodes->second, [&](size_t node) {
           return graph.nodes[node].name == tensor.name();
         });
}

/// A replacement for each tensor that cannot keep its name.
std::unordered_map<Buffer, Buffer> renamed_tensors(const Graph& graph) {
  auto tensors = map_each(graph.program.stages, [](const Stage& stage) { return stage.tensor; });
  std::ranges::sort(tensors, {}, [&](const Buffer& tensor) {
    return std::pair(has_made_up_name(graph, tensor), tensor.id());
  });
  std::unordered_set<std::string> kept;
  NameSupply names;
  std::vector<Buffer> losers;
  for (const Buffer& tensor : tensors) {
    if (is_identifier(tensor.name()) && kept.insert(tensor.name()).second) {
      names.reserve(tensor.name());
    } else {
      losers.push_back(tensor);
    }
  }
  std::unordered_map<Buffer, Buffer> renamed;
  for (const Buffer& tensor : losers) {
    renamed.emplace(tensor, Buffer(names.fresh(tensor.name()), tensor.type(), tensor.shape()));
  }
  return renamed;
}

}  // namespace

void name_stages(Graph& graph) {
  const std::unordered_map<Buffer, Buffer> renamed = renamed_tensors(graph);
  if (renamed.empty()) return;
  const auto current = [&](const Buffer& tensor) {
    const auto found = renamed.find(tensor);
    return found != renamed.end() ? found->second : tensor;
  };
  const auto rename = [&](Stage& stage) {
    stage = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      if (!renamed.contains(read.buffer)) return std::nullopt;
      return load(current(read.buffer), read.indices);
    });
    stage.tensor = current(stage.tensor);
  };
  for (Stage& stage : graph.program.stages) {
    if (auto origin = graph.origins.extract(stage.tensor)) {
      graph.origins.emplace(current(stage.tensor), std::move(origin.mapped()));
    }
    rename(stage);
  }
  for (Approximation& approximation : graph.approximations) {
    std::ranges::for_each(approximation.exact, rename);
    std::ranges::for_each(approximation.test, rename);
  }
  graph.program.outputs = map_each(graph.program.outputs, current);
  for (Port& input : graph.inputs) input.tensor = current(input.tensor);
  for (Port& output : graph.outputs) output.tensor = current(output.tensor);
}

}  // namespace tilewright
