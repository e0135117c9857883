#include "schedules/cpu/space.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "ir/extents.h"
#include "ir/growth.h"
#include "schedules/common/inlining.h"
#include "schedules/common/shared_packing.h"
#include "schedules/common/stage_loops.h"
#include "schedules/cpu/attention_nest.h"
#include "schedules/cpu/placement.h"
#include "schedules/cpu/serial_nest.h"
#include "schedules/cpu/tiled_nest.h"
#include "schedules/cpu/winograd_nest.h"
#include "schedules/cpu/workload.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// A reduction to so few elements cannot keep the threads busy, or only by giving each a narrow
/// strip of its input.
constexpr int64_t kFewResults = 256;
constexpr double kLongReduction = 1 << 17;
/// A part of a product sums this many terms, and the operands are this many times all the parts.
constexpr double kTermsInPart = 1536;
constexpr int64_t kOperandsInParts = 4;
/// A private copy must get this many updates to pay for filling and combining it.
constexpr double kLeastUpdatesInPart = 1 << 15;
constexpr double kUpdatesForEachElement = 4;
constexpr double kMostCopies = 16;
constexpr double kShortestStrip = 64;

bool reduces_last_axis(const Stage& stage) {
  const Var reduced = stage.reduced_axes().back();
  return !is_contraction(stage) && std::ranges::any_of(stage.reads(), [&](const Load& read) {
    return read.indices.size() > 1 && uses(read.indices.back(), reduced);
  });
}

void factor_long_reductions(Schedule& schedule, const Target& target, Choices& choices) {
  for (const ScheduledStage& stage : std::vector(schedule.stages())) {
    const std::vector<Var> reduced = stage.stage.reduced_axes();
    const int64_t results = estimate(element_count(stage.stage.tensor.shape()));
    if (stage.stage.as<Reduce>() == nullptr || stage.stage.role == Role::BlockSums ||
        find_block_sums(schedule, stage) != nullptr)
      continue;
    if (results > kFewResults || iteration_count(stage.stage) < kLongReduction) continue;
    const int64_t parts = 4 * std::max(target.threads, 2);
    const auto axis = std::ranges::find_if(
        reduced, [&](const Var& each) { return estimate(each.extent()) >= 4 * parts; });
    if (axis == reduced.end()) continue;

    int64_t factor = std::min(ceil_div(estimate(axis->extent()), parts), int64_t{1} << 30);
    if (factor > 4 * kFewResults) factor = round_up(factor, kFewResults);  // Whole vectors.
    // Whole rows make tasks enough, in which later stages find them in the cache.
    const bool has_many_rows = results >= parts && reduces_last_axis(stage.stage);
    // Each member of a tuple takes a pass of its own.
    const bool pays = !has_many_rows &&
                      std::ssize(stage.stage.values()) < std::max(target.threads, 2) &&
                      iteration_count(stage.stage) >= 16.0 * static_cast<double>(results * results);
    if (!choices.pick_structure(stage.name + ".rfactor", std::vector{pays, !pays})) continue;
    const std::string& loop =
        stage.axis_names[stage.stage.tensor.rank() + (axis - reduced.begin())];
    schedule.apply(steps::RFactor{
        {stage.name, loop}, factor, fresh_stage_name(schedule, stage.name + "_parts")});
  }
}

/// A product whose operands are far larger than its result, such as a gradient for weights, shares
/// out the sum. Each thread then reads and packs only its own part of the operands.
void factor_deep_products(Schedule& schedule, const Target& target, Choices& choices) {
  for (const ScheduledStage& each : std::vector(schedule.stages())) {
    const Stage& stage = each.stage;
    if (!analyze_contraction(stage).is_matrix_product() || !stage.sizes().empty() ||
        stage.role != Role::None || stage.values().size() > 1 || schedule.step_loop_around(each) ||
        find_block_sums(schedule, each) != nullptr)
      continue;
    double operands = 0;
    for (const Buffer& operand : stage.operands()) {
      if (schedule.stage(operand).stage.as<Constant>() == nullptr)
        operands += static_cast<double>(estimate(operand.bytes()));
    }
    const int64_t extent = stage.reduced_axes().front().extent().value();
    const double terms_in_step = point_count(stage.reduced_axes()) / static_cast<double>(extent);
    const auto factor = static_cast<int64_t>(std::ceil(kTermsInPart / terms_in_step));
    const int64_t parts = extent / factor / target.threads * target.threads;
    const int64_t result = stage.tensor.bytes().value();
    const bool pays =
        parts > 1 && result <= target.core.l2_bytes &&
        operands > static_cast<double>(std::max(kOperandsInParts * parts * result,
                                                target.core.l2_bytes * target.threads));
    if (!pays || !choices.pick_structure(each.name + ".shares_sum", std::vector{true, false}))
      continue;
    schedule.apply(steps::RFactor{{each.name, each.axis_names[stage.tensor.rank()]},
                                  ceil_div(extent, parts),
                                  fresh_stage_name(schedule, each.name + "_parts")});
  }
}

/// Gives the updates of a small tensor private copies. Their number follows from the sizes alone,
/// so that a float result is the same for any number of threads.
void privatize_scatters(Schedule& schedule, Choices& choices) {
  for (const ScheduledStage& stage : std::vector(schedule.stages())) {
    const auto* scatter = stage.stage.as<Scatter>();
    if (scatter == nullptr || !scatter->combine || scatter->axes.empty() ||
        is_half(stage.stage.tensor.type()))
      continue;
    const Index& extent = scatter->reduced.front().extent();
    const double updates = iteration_count(stage.stage);
    // A free last axis is for vectors before it is for threads.
    const bool has_vectors = scatter->is_free(scatter->axes.size() - 1);
    const double slices =
        updates / point_count(scatter->reduced) / (has_vectors ? kShortestStrip : 1);
    const double elements = count_at(stage.stage.tensor.shape());
    if (slices >= kMostCopies || !is_static(stage.stage.tensor.shape())) continue;
    double in_part = std::max(kLeastUpdatesInPart, kUpdatesForEachElement * elements);
    if (extent.is_constant() && updates < 2 * in_part) continue;
    if (extent.is_constant())
      in_part =
          updates / std::bit_floor(static_cast<unsigned>(std::min(updates / in_part, kMostCopies)));
    const auto factor = static_cast<int64_t>(std::ceil(in_part / updates * count_at({extent})));
    if (factor > steps::Split::kLargestFactor ||
        !choices.pick_structure(stage.name + ".rfactor", std::vector{true, false}))
      continue;
    const LoopName loop{stage.name, stage.axis_names[stage.stage.tensor.rank()]};
    schedule.apply(steps::RFactor{loop, factor, fresh_stage_name(schedule, stage.name + "_parts")});
  }
}

}  // namespace

Schedule cpu_schedule(const Program& kernel, const Target& target, Choices& choices) {
  Schedule schedule = with_shared_packing(kernel);
  if (const std::optional<AttentionStages> attention = find_attention_stages(schedule)) {
    build_attention_nest(schedule, *attention, target, choices);
    return schedule;
  }
  const std::optional<WinogradStages> chain = find_winograd_stages(schedule);
  inline_maps(schedule, choices, chain ? chain->stored() : std::set<std::string>());
  if (!chain) {
    factor_long_reductions(schedule, target, choices);
    factor_deep_products(schedule, target, choices);
  }
  privatize_scatters(schedule, choices);
  // Readers first: their loops decide where a stage can go, and how much of it is needed there.
  std::set<std::string> done;
  if (chain) done = build_winograd_nest(schedule, *chain, target, choices);
  while (const ScheduledStage* next = last_left(schedule, done)) {
    const std::string name = *done.insert(next->name).first;
    if (!next->stage.is_piecewise()) {
      build_serial_nest(schedule, name, target, choices);
      continue;
    }
    if (contains(loop_extents(next->stage), Index(0))) continue;
    const Placement placement =
        choices.pick_structure(name + ".place", rank_placements(schedule, *next, target));
    for (const std::string& inner : build_tiled_nest(schedule, name, placement, target, choices))
      done.insert(inner);
  }
  return schedule;
}

}  // namespace tilewright
