#include "graph/fallbacks.h"

#include <algorithm>
#include <functional>

namespace tilewright {
namespace {

Stage any_of(const Buffer& mask) {
  const std::vector<Var> axes = make_axes(mask.shape());
  return {Buffer("any_suspect", DType::U8, {}),
          Reduce{{}, axes, max_reducer(DType::U8), {load(mask, as_indices(axes))}}};
}

/// Whether each element of the program's result depends only on the same element of `source`.
bool follows_pointwise(const Program& program, const Buffer& source) {
  std::unordered_set<Buffer> followers{source};
  for (const Stage& stage : program.stages) {
    for (const Load& read : stage.reads()) {
      if (!followers.contains(read.buffer)) continue;
      if (stage.as<Map>() == nullptr || !is_pointwise(read, stage)) return false;
      followers.insert(stage.tensor);
    }
  }
  return followers.contains(program.outputs.back());
}

}  // namespace

FallbackPlanner::FallbackPlanner(const Graph& graph, const Dataflow& flow,
                                 const std::vector<StageGroup>& groups)
    : stages_(graph.program.stages), flow_(flow) {
  if (graph.approximations.empty()) return;
  for (const Approximation& approximation : graph.approximations) {
    approximations_.emplace(approximation.exact.back().tensor, &approximation);
    for (const Stage& stage : approximation.exact) {
      if (!stage.is_computed()) constants_.emplace(stage.tensor, stage);
    }
  }
  for (const StageGroup& group : groups) {
    for (const size_t position : group) unstored_.insert(stages_[position].tensor);
    for (const size_t result : flow.results_of(group)) unstored_.erase(stages_[result].tensor);
  }
}

std::optional<Fallback> FallbackPlanner::plan(const StageGroup& group) const {
  std::vector<const Approximation*> found;
  for (const size_t position : group) {
    const auto entry = approximations_.find(stages_[position].tensor);
    if (entry != approximations_.end()) found.push_back(entry->second);
  }
  if (found.empty()) return std::nullopt;

  std::vector<Stage> tests;
  Expr is_any_suspect = constant(DType::U8, 0);
  for (const Approximation* approximation : found) {
    append(tests, approximation->test);
    tests.push_back(any_of(tests.back().tensor));
    is_any_suspect = is_any_suspect | load(tests.back().tensor, {});
  }
  tests.push_back({Buffer("needs_fallback", DType::U8, {}), Map{{}, is_any_suspect}});

  const auto results = map_each(flow_.results_of(group), [&](size_t i) { return exact_stage(i); });
  Fallback fallback{complete(tests), complete(results)};
  fallback.exact.outputs = map_each(results, [](const Stage& result) { return result.tensor; });
  // Only a user schedule makes a kernel of another form.
  if (found.size() == 1 && results.size() == 1 &&
      follows_pointwise(fallback.exact, found[0]->exact.back().tensor)) {
    fallback.test.outputs = {found[0]->test.back().tensor, tests.back().tensor};
  }
  if (const int64_t most = found[0]->most_exact_elements; most > 0)
    fallback.is_faster = element_count(found[0]->exact.back().tensor.shape()) <= most;
  return fallback;
}

Stage FallbackPlanner::exact_stage(size_t position) const {
  Stage stage = stages_[position];
  if (const auto found = approximations_.find(stage.tensor); found != approximations_.end()) {
    stage.definition = found->second->exact.back().definition;
  }
  return stage;
}

Program FallbackPlanner::complete(const std::vector<Stage>& stages) const {
  Program program{{}, {stages.back().tensor}};
  std::unordered_set<Buffer> added;
  const std::function<void(const Stage&)> add = [&](const Stage& stage) {
    for (const Buffer& operand : stage.operands()) {
      if (added.contains(operand)) continue;
      Stage source = constants_.contains(operand) ? constants_.at(operand)
                                                  : exact_stage(flow_.positions.at(operand));
      if (source.is_computed() && !unstored_.contains(operand))
        source = {operand, Input{}, source.layout, source.defines_size};
      add(source);
    }
    added.insert(stage.tensor);
    program.stages.push_back(stage);
  };
  std::ranges::for_each(stages, add);
  return program;
}

}  // namespace tilewright
