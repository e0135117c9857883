#include "schedules/gpu/reductions.h"

#include <algorithm>

#include "schedules/check_bindings.h"
#include "schedules/gpu/accesses.h"
#include "schedules/gpu/row_nest.h"
#include "te/contraction.h"

namespace tilewright::gpu {
namespace {

/// A warp that reduces more than this alone leaves the rest of a GPU waiting, unless it has
/// company.
constexpr double kLongRow = 2048;
/// Up to this length, one block is done with a row sooner than two launches are.
constexpr double kLongestRowForBlock = 1 << 17;
/// The parts of a row start at multiples of this, so that a warp reads whole lines.
constexpr int64_t kRowUnit = 128;
/// The fewest steps that a thread should have of a column, or of a scatter's updates.
constexpr double kStepsInPart = 32;
constexpr int64_t kMostColumnParts = 256;

int64_t result_count(const Stage& stage) { return estimate(element_count(stage.tensor.shape())); }

/// Cuts the longest reduced axis, at multiples of `unit`. Returns the stage of the parts.
std::string cut(ScheduleBuilder& builder, const ScheduledStage& stage, int64_t parts,
                int64_t unit = 1) {
  const std::vector<Var> reduced = stage.stage.reduced_axes();
  const auto axis = std::ranges::max_element(
      reduced, {}, [](const Var& each) { return estimate(each.extent()); });
  const int64_t extent = estimate(axis->extent());
  const int64_t factor = round_up(ceil_div(extent, parts), extent >= unit * parts ? unit : 1);
  std::string partial = fresh_stage_name(builder.schedule, stage.name + "_parts");
  builder.schedule.apply(steps::RFactor{
      {stage.name, stage.axis_names[stage.stage.tensor.rank() + (axis - reduced.begin())]},
      std::min(factor, steps::Split::kLargestFactor),
      partial});
  return partial;
}

/// A warp reads weights along a long sum. In a window, or a short sum, each thread has a result.
void pack_weights(Schedule& schedule, const Stage& stage) {
  const std::optional<int> last = innermost_axis(stage);
  const bool is_by_warps = reduction_length(stage) >= kWarpThreads && is_contraction(stage) &&
                           !analyze_contraction(stage).slides;
  std::vector<Var> order = is_by_warps ? stage.axes() : stage.reduced_axes();
  if (is_by_warps) append(order, stage.reduced_axes());
  if (!is_by_warps && last) order.push_back(stage.axes()[*last]);
  for (const Load& read : stage.reads()) pack_constant(schedule, read, order);
}

void cut_columns(ScheduleBuilder& builder, const ScheduledStage& stage) {
  const auto steps = static_cast<int64_t>(reduction_length(stage.stage) / kStepsInPart);
  const int64_t parts =
      std::min({4 * builder.enough_threads() / result_count(stage.stage), steps, kMostColumnParts});
  if (parts < 4 || !builder.choose(stage.name, "rfactor", std::vector{true, false})) return;
  builder.by_blocks.insert(cut(builder, stage, parts));
}

void cut_rows(ScheduleBuilder& builder, const ScheduledStage& stage) {
  const double length = reduction_length(stage.stage);
  const int64_t warps = builder.enough_threads() / kWarpThreads / result_count(stage.stage);
  if (length <= kLongRow || warps < 2 ||
      !builder.choose(stage.name, "rfactor", std::vector{true, false}))
    return;
  const auto is_constant = [](const Var& axis) { return axis.extent().is_constant(); };
  if (length <= kLongestRowForBlock &&
      std::ranges::all_of(stage.stage.reduced_axes(), is_constant)) {
    builder.by_warps.insert(cut(builder, stage, kWarpsForRow, kRowUnit));
  } else {
    const int64_t parts = std::min(warps, static_cast<int64_t>(2 * length / kLongRow));
    builder.by_blocks.insert(cut(builder, stage, parts, kRowUnit));
  }
}

/// Many updates to a small result go to private copies, which are then combined in a fixed order.
void cut_scatter(ScheduleBuilder& builder, const ScheduledStage& stage, const Scatter& scatter) {
  int64_t slices = 1;
  for (size_t axis = 0; axis < scatter.axes.size(); ++axis)
    slices *= scatter.is_free(axis) ? estimate(scatter.axes[axis].extent()) : 1;
  const int64_t rows = result_count(stage.stage) / slices;
  const auto updates = static_cast<int64_t>(reduction_length(stage.stage));
  const int64_t parts = std::min(builder.enough_threads() / slices,
                                 updates / std::max(rows / 2, static_cast<int64_t>(kStepsInPart)));
  if (scatter.combine && parts >= 4 &&
      builder.choose(stage.name, "rfactor", std::vector{true, false}))
    cut(builder, stage, parts);
}

void for_each_open_stage(ScheduleBuilder& builder,
                         const std::function<void(const ScheduledStage&)>& visit) {
  for (const ScheduledStage& stage : std::vector(builder.schedule.stages())) {
    if (!builder.done.contains(stage.name) && !stage.stage.reduced_axes().empty() &&
        result_count(stage.stage) > 0 &&
        !builder.schedule.step_loop_around(*builder.schedule.find(stage.name)))
      visit(stage);
  }
}

}  // namespace

void prepare_reductions(ScheduleBuilder& builder) {
  for_each_open_stage(builder, [&](const ScheduledStage& stage) {
    if (const auto* scatter = stage.stage.as<Scatter>()) cut_scatter(builder, stage, *scatter);
  });
  for_each_open_stage(builder, [&](const ScheduledStage& stage) {
    if (stage.stage.as<Reduce>() == nullptr) return;
    pack_weights(builder.schedule, stage.stage);
    (reduces_columns(builder.schedule, stage.stage) ? cut_columns : cut_rows)(builder, stage);
  });
}

}  // namespace tilewright::gpu
