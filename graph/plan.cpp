#include "graph/plan.h"

#include <set>
#include <unordered_set>

#include "graph/apply_winograd.h"
#include "graph/dataflow.h"
#include "graph/find_views.h"
#include "graph/fold_constants.h"
#include "graph/fold_scales.h"
#include "graph/merge_siblings.h"
#include "graph/name_stages.h"
#include "graph/narrow_factors.h"
#include "graph/order_groups.h"
#include "graph/plan_layouts.h"
#include "graph/restore_outputs.h"
#include "graph/split_groups.h"
#include "ir/error.h"
#include "ir/lanes.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

std::set<size_t> members_of(const std::vector<StageGroup>& groups) {
  std::set<size_t> members;
  for (const StageGroup& group : groups) members.insert(group.begin(), group.end());
  return members;
}

std::vector<StageGroup> separate_stages(const Program& program, std::vector<StageGroup> groups) {
  const std::set<size_t> taken = members_of(groups);
  for (size_t i = 0; i < program.stages.size(); ++i) {
    if (program.stages[i].is_computed() && !taken.contains(i)) groups.push_back({i});
  }
  std::ranges::sort(groups, {}, [](const StageGroup& group) { return group.back(); });
  return groups;
}

/// A recurrence runs step by step, so it is one kernel, or lies inside one of `given`.
std::vector<StageGroup> with_recurrences(const Program& program, std::vector<StageGroup> given) {
  const std::set<size_t> taken = members_of(given);
  for (const Recurrence& recurrence : find_recurrences(program)) {
    if (!taken.contains(recurrence.back())) given.push_back(recurrence);
  }
  return given;
}

Kernel make_kernel(const Graph& graph, const Dataflow& flow, const StageGroup& group) {
  const std::vector<Stage> members =
      map_each(group, [&](size_t position) { return graph.program.stages[position]; });
  Program program{{}, {members.back().tensor}};
  std::unordered_set<Buffer> declared;
  std::set<size_t> nodes;
  for (const Stage& member : members) {
    for (const Buffer& operand : member.operands()) {
      if (!declared.insert(operand).second) continue;
      Stage outside = graph.program.stages[flow.positions.at(operand)];
      if (outside.is_computed()) outside.definition = Input{};
      program.stages.push_back(std::move(outside));
    }
    declared.insert(member.tensor);
    if (const auto found = graph.origins.find(member.tensor); found != graph.origins.end()) {
      nodes.insert(found->second.begin(), found->second.end());
    }
  }
  append(program.stages, members);
  return {std::move(program), {nodes.begin(), nodes.end()}};
}

void report(const PlanOptions& options, std::string_view pass, const Graph& graph) {
  if (options.after_pass) options.after_pass(pass, graph);
}

/// A blocked layout must never cross the library's interface, whatever the passes did.
void check_outputs(const Plan& plan) {
  std::unordered_set<Buffer> row_major;
  for (const Kernel& kernel : plan.kernels) {
    for (const Buffer& result : kernel.program.outputs) {
      if (kernel.program.stage(result).layout.is_plain()) row_major.insert(result);
    }
  }
  for (const Stage& view : plan.views.stages) {
    if (view.layout.is_plain()) row_major.insert(view.tensor);
  }
  for (const Port& output : plan.outputs) {
    ensure(row_major.erase(output.tensor) == 1, "an output has a row-major tensor of its own");
  }
}

}  // namespace

Plan plan_kernels(Graph graph, const PlanOptions& options) {
  fold_graph(graph, options);
  return plan_folded(std::move(graph), options);
}

void fold_graph(Graph& graph, const PlanOptions& options) {
  if (options.target.is_gpu() && options.optimize) {
    narrow_factors(graph);
    report(options, "narrow_factors", graph);
  }
  fold_constants(graph, options.evaluate_large);
  report(options, "fold_constants", graph);
  if (options.optimize) fold_scales(graph, options.pins);
  report(options, "fold_scales", graph);
}

Plan plan_folded(Graph graph, const PlanOptions& options) {
  const Savings savings = options.optimize ? options.savings : Savings{};
  if (savings.merged_siblings) merge_siblings(graph, options.target, options.pins, options.decider);
  report(options, "merge_siblings", graph);
  if (options.optimize) plan_layouts(graph, options.target, options.pins, options.decider);
  report(options, "plan_layouts", graph);
  bool has_new_weights =
      savings.winograd && apply_winograd(graph, options.target, options.pins, options.decider);
  report(options, "apply_winograd", graph);
  has_new_weights |=
      savings.split_groups && split_groups(graph, options.target, options.pins, options.decider);
  report(options, "split_groups", graph);
  if (has_new_weights) fold_constants(graph, options.evaluate_large);
  restore_outputs(graph);
  name_stages(graph);
  const Program& program = graph.program;
  const std::vector<StageGroup> given = with_recurrences(
      program, options.choose_kernels ? options.choose_kernels(graph) : std::vector<StageGroup>{});
  const Target* heavy_for = savings.heavy_fusion ? &options.target : nullptr;
  std::vector<StageGroup> groups = options.optimize
                                       ? fuse_stages(program, given, options.decider, heavy_for)
                                       : separate_stages(program, find_recurrences(program));
  if (options.optimize) groups = order_groups(program, std::move(groups));

  const Dataflow flow(program);
  Plan plan{std::move(graph.inputs), std::move(graph.outputs), std::move(graph.nodes)};
  const int64_t alignment = options.target.is_gpu() ? kWidestAccessBytes : 1;
  if (savings.views) plan.views = find_views(program, groups, options.pins, alignment);
  const FallbackPlanner fallbacks(graph, flow, groups);
  for (const StageGroup& group : groups) {
    plan.kernels.push_back(make_kernel(graph, flow, group));
    plan.kernels.back().fallback = fallbacks.plan(group);
  }
  plan.checks = program.checks;
  check_outputs(plan);
  return plan;
}

}  // namespace tilewright
