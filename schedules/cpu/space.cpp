#include "schedules/cpu/space.h"

#include <algorithm>
#include <set>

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
    if (!choices.pick(stage.name + ".rfactor", std::vector{pays, !pays})) continue;
    const std::string& loop =
        stage.axis_names[stage.stage.tensor.rank() + (axis - reduced.begin())];
    schedule.apply(steps::RFactor{
        {stage.name, loop}, factor, fresh_stage_name(schedule, stage.name + "_parts")});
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
  if (!chain) factor_long_reductions(schedule, target, choices);
  // Readers first: their loops decide where a stage can go, and how much of it is needed there.
  std::set<std::string> done;
  if (chain) done = build_winograd_nest(schedule, *chain, target, choices);
  while (const ScheduledStage* next = last_left(schedule, done)) {
    const std::string name = *done.insert(next->name).first;
    if (!next->stage.is_piecewise()) {
      build_serial_nest(schedule, name, target);
      continue;
    }
    if (contains(loop_extents(next->stage), Index(0))) continue;
    const Placement placement =
        choices.pick(name + ".place", rank_placements(schedule, *next, target));
    for (const std::string& inner : build_tiled_nest(schedule, name, placement, target, choices))
      done.insert(inner);
  }
  return schedule;
}

}  // namespace tilewright
