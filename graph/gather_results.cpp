#include "graph/gather_results.h"

#include <map>

#include "te/tuples.h"

namespace tilewright {

void gather_results(Graph& graph) {
  std::vector<Stage>& stages = graph.program.stages;
  const std::vector<size_t> firsts = first_results(stages);
  std::multimap<size_t, Stage> by_first;
  for (size_t i = 0; i < stages.size(); ++i) by_first.emplace(firsts[i], std::move(stages[i]));
  stages = map_each(by_first, [](const auto& entry) { return entry.second; });
}

std::vector<StageGroup> results_together(const Program& program) {
  std::vector<size_t> firsts = first_results(program.stages);
  std::map<size_t, StageGroup> groups;
  for (size_t i = 0; i < firsts.size(); ++i) {
    const Stage& stage = program.stages[i];
    if (stage.role == Role::LastStep)
      firsts[i] = firsts[program.position(stage.operands().front())];
    groups[firsts[i]].push_back(i);
  }
  return map_each(firsts, [&](size_t first) { return groups.at(first); });
}

}  // namespace tilewright
