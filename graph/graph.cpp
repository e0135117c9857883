#include "graph/graph.h"

#include "ir/error.h"

namespace tilewright {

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

void replace_tensors(Graph& graph, const std::unordered_map<Buffer, Buffer>& replacements) {
  if (replacements.empty()) return;
  const auto replace = [&](Buffer& tensor) {
    const auto found = replacements.find(tensor);
    if (found != replacements.end()) tensor = found->second;
  };
  const auto replace_in = [&](Stage& stage) {
    stage = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      const auto found = replacements.find(read.buffer);
      if (found == replacements.end()) return std::nullopt;
      return load(found->second, read.indices);
    });
    replace(stage.tensor);
  };
  for (Stage& stage : graph.program.stages) {
    auto origin = graph.origins.extract(stage.tensor);
    replace_in(stage);
    if (origin) graph.origins.emplace(stage.tensor, std::move(origin.mapped()));
  }
  for (Approximation& approximation : graph.approximations) {
    std::ranges::for_each(approximation.exact, replace_in);
    std::ranges::for_each(approximation.test, replace_in);
  }
  std::ranges::for_each(graph.program.outputs, replace);
  std::ranges::for_each(graph.inputs, replace, &Port::tensor);
  std::ranges::for_each(graph.outputs, replace, &Port::tensor);
  for (BasicBlock& block : graph.control.blocks) {
    for (Transfer& transfer : block.transfers) {
      replace(transfer.variable);
      replace(transfer.value);
      if (transfer.whole) replace(*transfer.whole);
    }
  }
}

}  // namespace tilewright
