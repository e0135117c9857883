#include "graph/plan.h"

#include <array>
#include <set>
#include <span>
#include <unordered_set>

#include "graph/append_in_place.h"
#include "graph/apply_winograd.h"
#include "graph/attention/stream_attention.h"
#include "graph/block_graphs.h"
#include "graph/bound_integers.h"
#include "graph/dataflow.h"
#include "graph/find_views.h"
#include "graph/fold_constants.h"
#include "graph/fold_scales.h"
#include "graph/fuse_stages.h"
#include "graph/gather_results.h"
#include "graph/keep_last_steps.h"
#include "graph/merge_duplicates.h"
#include "graph/merge_reductions.h"
#include "graph/merge_siblings.h"
#include "graph/name_stages.h"
#include "graph/narrow/factor_scales.h"
#include "graph/narrow/fold_requantization.h"
#include "graph/narrow/fold_zero_points.h"
#include "graph/narrow/hoist_rounding.h"
#include "graph/narrow/narrow_constants.h"
#include "graph/narrow/narrow_factors.h"
#include "graph/narrow/outline_weights.h"
#include "graph/narrow/pack_words.h"
#include "graph/narrow/sink_dequantization.h"
#include "graph/narrow/tabulate.h"
#include "graph/order_groups.h"
#include "graph/plan_layouts.h"
#include "graph/recompute_expansions.h"
#include "graph/restore_outputs.h"
#include "graph/share_tables.h"
#include "graph/split_groups.h"
#include "graph/unroll_reductions.h"
#include "ir/error.h"
#include "ir/lanes.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph&, const PassOptions&);
  /// Whether it also runs at -O0.
  bool is_required = false;
};

template <void (*kPass)(Graph&)>
void without_options(Graph& graph, const PassOptions& /*options*/) {
  kPass(graph);
}

/// A plan record is keyed by the graph that these leave, so they can have no knobs.
constexpr auto kFoldingPasses = std::to_array<Pass>({
    {"narrow_factors", narrow_factors},
    {"fold_constants", fold_constants, true},
    {"fold_scales", fold_scales},
    {"factor_scales", factor_scales},
    {"fold_zero_points", fold_zero_points},
    {"hoist_rounding", hoist_rounding},
    {"sink_dequantization", sink_dequantization},
    {"fold_requantization", fold_requantization},
    {"tabulate", tabulate},
    {"round_to_bf16", round_to_bf16},
});

constexpr auto kPlanningPasses = std::to_array<Pass>({
    {"merge_duplicates", merge_duplicates},
    {"share_tables", share_tables},
    {"merge_siblings", merge_siblings},
    {"plan_layouts", plan_layouts},
    {"apply_winograd", apply_winograd},
    {"stream_attention", stream_attention},
    {"split_groups", split_groups},
    {"pack_words", pack_words},
    {"narrow_constants", narrow_constants},
    {"outline_weights", outline_weights},
    {"recompute_expansions", recompute_expansions},
    {"merge_reductions", merge_reductions},
    {"unroll_reductions", unroll_reductions},
    {"bound_integers", bound_integers},
    {"restore_outputs", without_options<restore_outputs>, true},
    {"gather_results", without_options<gather_results>, true},
    {"keep_last_steps", keep_last_steps},
});

void run_passes(std::span<const Pass> passes, Graph& graph, const PassOptions& options) {
  BlockGraphs blocks(std::move(graph));
  for (const Pass& pass : passes) {
    if (!options.optimize && !pass.is_required) continue;
    blocks.for_each([&](Graph& block) { pass.run(block, options); });
    if (options.after_pass) options.after_pass(pass.name, blocks.joined());
  }
  graph = std::move(blocks).joined();
}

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
  const std::vector<StageGroup> together = results_together(program);
  for (const Recurrence& recurrence : find_recurrences(program)) {
    if (taken.contains(recurrence.back())) continue;
    const std::set<size_t> members = members_of({recurrence, together[recurrence.back()]});
    given.emplace_back(members.begin(), members.end());
  }
  return given;
}

std::vector<StageGroup> with_attention(const Program& program, std::vector<StageGroup> given) {
  const std::set<size_t> taken = members_of(given);
  for (StageGroup& group : attention_kernels(program)) {
    if (std::ranges::none_of(group, [&](size_t i) { return taken.contains(i); }))
      given.push_back(std::move(group));
  }
  return given;
}

std::vector<StageGroup> group_stages(const Program& program, std::vector<StageGroup> given,
                                     const PassOptions& options) {
  given = with_attention(program, with_recurrences(program, std::move(given)));
  return options.optimize ? order_groups(program, fuse_stages(program, given, options))
                          : separate_stages(program, given);
}

Kernel make_kernel(const Graph& graph, const Dataflow& flow, const StageGroup& group) {
  const std::vector<Stage> members =
      map_each(group, [&](size_t position) { return graph.program.stages[position]; });
  Program program;
  for (const size_t result : flow.results_of(group))
    program.outputs.push_back(graph.program.stages[result].tensor);
  std::unordered_set<Buffer> declared;
  std::set<size_t> nodes;
  std::map<std::string, size_t> origins;
  for (const Stage& member : members) {
    for (const Buffer& operand : member.operands()) {
      if (!declared.insert(operand).second) continue;
      Stage outside = graph.program.stages[flow.positions.at(operand)];
      if (outside.is_computed()) outside = {operand, Input{}, outside.layout, outside.defines_size};
      program.stages.push_back(std::move(outside));
    }
    declared.insert(member.tensor);
    if (const auto found = graph.origins.find(member.tensor); found != graph.origins.end()) {
      nodes.insert(found->second.begin(), found->second.end());
      if (!found->second.empty()) origins.emplace(member.name(), found->second.front());
    }
  }
  append(program.stages, members);
  return {std::move(program), {nodes.begin(), nodes.end()}, std::nullopt, std::move(origins)};
}

/// What is settled for the whole graph before its blocks are cut into kernels.
struct Settled {
  /// The stages of each kernel that has a user schedule.
  std::vector<std::vector<Buffer>> user_kernels;
  /// The tensors that are there once their last part is; see graph/append_in_place.h.
  std::unordered_set<Buffer> wholes;
};

Settled settle(const Graph& graph, const PassOptions& options) {
  Settled settled;
  if (options.user_kernels) {
    for (const StageGroup& group : options.user_kernels(graph)) {
      settled.user_kernels.push_back(
          map_each(group, [&](size_t i) { return graph.program.stages[i].tensor; }));
    }
  }
  for (const BasicBlock& block : graph.control.blocks) {
    for (const Transfer& transfer : block.transfers) {
      if (transfer.whole) settled.wholes.insert(*transfer.whole);
    }
  }
  return settled;
}

int64_t alignment_of(const Target& target) { return target.is_gpu() ? kWidestAccessBytes : 1; }

void add_kernels(const Graph& block, const Settled& settled, const PassOptions& options,
                 Plan& plan) {
  const Program& program = block.program;
  const Dataflow flow(program);
  const auto is_here = [&](const Buffer& tensor) {
    return flow.positions.contains(tensor) &&
           program.stages[flow.positions.at(tensor)].is_computed();
  };
  std::vector<StageGroup> given;
  for (const std::vector<Buffer>& kernel : settled.user_kernels) {
    if (is_here(kernel.back()))
      given.push_back(
          map_each(kernel, [&](const Buffer& each) { return flow.positions.at(each); }));
  }
  for (const Buffer& output : program.outputs) {
    if (settled.wholes.contains(output)) given.push_back({flow.positions.at(output)});
  }
  std::vector<StageGroup> groups = group_stages(program, std::move(given), options);
  std::erase_if(groups, [&](const StageGroup& group) {
    return settled.wholes.contains(program.stages[group.back()].tensor);
  });
  if (options.optimize) {
    Views views = find_views(program, groups, options.constraints, alignment_of(options.target));
    append(plan.views.stages, views.stages);
    plan.views.sites.merge(views.sites);
  }
  const FallbackPlanner fallbacks(block, flow, groups);
  for (const StageGroup& group : groups) {
    plan.kernels.push_back(make_kernel(block, flow, group));
    plan.kernels.back().fallback = fallbacks.plan(group);
  }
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

std::string to_string(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    text += fmt::format("# kernel {}\n{}\n", i, to_string(plan.kernels[i].program));
  }
  if (!plan.control.blocks.empty()) text += "# blocks\n" + to_string(plan.control);
  if (!plan.views.stages.empty()) text += "# views\n" + to_string(Program{plan.views.stages});
  return text;
}

void fold_graph(Graph& graph, const PassOptions& options) {
  run_passes(kFoldingPasses, graph, options);
}

Plan plan_folded(Graph graph, const PassOptions& options) {
  run_passes(kPlanningPasses, graph, options);
  name_stages(graph);
  if (options.after_pass) options.after_pass("name_stages", graph);
  if (options.optimize) append_in_place(graph, options.constraints, alignment_of(options.target));

  const Settled settled = settle(graph, options);
  Plan plan{.inputs = graph.inputs,
            .outputs = graph.outputs,
            .nodes = graph.nodes,
            .checks = graph.program.checks,
            .control = graph.control};
  auto block = plan.control.blocks.begin();
  BlockGraphs(std::move(graph)).for_each([&](const Graph& each) {
    add_kernels(each, settled, options, plan);
    if (block != plan.control.blocks.end()) (block++)->end = plan.kernels.size();
  });
  check_outputs(plan);
  return plan;
}

}  // namespace tilewright
