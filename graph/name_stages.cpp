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

void name_stages(Graph& graph) { replace_tensors(graph, renamed_tensors(graph)); }

}  // namespace tilewright
