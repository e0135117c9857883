#include "schedules/gpu/element_nest.h"

#include <algorithm>

#include "ir/lanes.h"

namespace tilewright::gpu {
namespace {

/// With fewer elements, a GPU needs each as a thread of its own.
constexpr int64_t kEnoughForVectors = 1 << 16;
constexpr double kLongestWindow = 49;
constexpr int64_t kMostInRegisters = 32;

struct Lanes {
  int axis = 0;
  int64_t count = 1;
};

/// A block's lanes lie together. Where the stage transposes, the lanes follow what it reads.
std::vector<Lanes> rank_lanes(const Schedule& schedule, const Stage& stage) {
  const int rank = stage.tensor.rank();
  if (rank == 0) return {{}};
  const int64_t widest = kWidestAccessBytes / std::max(byte_size(stage.tensor.type()), 2);
  if (const auto block = stage.layout.inner_block()) return {{block->axis, block->block}};

  std::optional<Load> read = main_read(stage);
  const std::optional<Var> along = read ? contiguous_var(schedule, *read) : std::nullopt;
  const std::vector<Var> axes = stage.axes();
  const auto axis = static_cast<int>(std::ranges::find(axes, along) - axes.begin());
  if (axis < rank - 1 && axes.back().extent() != 1 && estimate(axes[axis].extent()) >= widest) {
    return {{axis, widest}, {}};
  }
  if (floor_mod(axes.back().extent(), widest) != 0) return {{}};
  std::vector<Lanes> options{{rank - 1, widest}, {}};
  if (estimate(element_count(stage.tensor.shape())) < kEnoughForVectors)
    std::swap(options[0], options[1]);
  return options;
}

void unroll_window(ScheduleBuilder& builder, const StageLoops& loops, const ScheduledStage& stage) {
  const auto is_constant = [](const Var& axis) { return axis.extent().is_constant(); };
  if (stage.stage.as<Reduce>() != nullptr && reduction_length(stage.stage) <= kLongestWindow &&
      std::ranges::all_of(stage.stage.reduced_axes(), is_constant))
    builder.unroll(loops, reduced_loops(stage));
}

bool build_in_registers(ScheduleBuilder& builder, const ScheduledStage& stage,
                        const std::vector<int64_t>& piece) {
  Names tile;
  int64_t elements = 1;
  for (size_t axis = 0; axis < piece.size(); ++axis) {
    if (piece[axis] > 1) tile.push_back(stage.axis_names[axis]);
    elements = checked_mul(elements, piece[axis]);
  }
  if (elements > kMostInRegisters) return false;
  StageLoops loops(builder.schedule, stage.name);
  Names order = reduced_loops(stage);
  append(order, tile);
  loops.move_inside(order);
  unroll_window(builder, loops, stage);
  if (tile.empty()) return true;
  builder.schedule.apply(steps::Vectorize{loops[tile.back()]});
  tile.pop_back();
  builder.unroll(loops, tile);
  return true;
}

/// If no element of a step needs another, each thread takes all the steps of one.
bool build_free_scan(ScheduleBuilder& builder, const ScheduledStage& stage) {
  const Scan& scan = *stage.stage.as<Scan>();
  Names members;
  for (const ScheduledStage& each : builder.schedule.stages()) {
    const std::optional<LoopName> steps = builder.schedule.step_loop_around(each);
    if (!steps || steps->stage != stage.name) continue;
    if (each.stage.as<Reduce>() != nullptr) return false;
    members.push_back(each.name);
  }
  if (scan.free_axes.size() + 1 < scan.axes.size()) return false;
  StageLoops loops(builder.schedule, stage.name);
  const int64_t slices = estimate(element_count(stage.stage.tensor.shape())) /
                         std::max<int64_t>(estimate(scan.axes[scan.step].extent()), 1);
  builder.spread(loops, spatial_loops(stage), slices, {*stage.step_loop()});
  builder.done.insert(members.begin(), members.end());
  return true;
}

}  // namespace

void build_element_nest(ScheduleBuilder& builder, const std::string& root) {
  const ScheduledStage stage = builder.stage(root);
  if (stage.step_loop() && build_free_scan(builder, stage)) return;

  StageLoops loops(builder.schedule, root);
  Names outer = spatial_loops(stage);
  Names inner = reduced_loops(stage);
  int64_t threads = 1;
  for (int axis = 0; axis < stage.stage.tensor.rank(); ++axis) {
    if (contains(outer, stage.axis_names[axis]))
      threads *= estimate(stage.stage.tensor.shape()[axis]);
  }
  const Lanes lanes = stage.stage.is_piecewise()
                          ? builder.choose(root, "lanes", rank_lanes(builder.schedule, stage.stage))
                          : Lanes{};
  if (lanes.count > 1) {
    inner.push_back(loops.split_off(*std::ranges::find(outer, stage.axis_names[lanes.axis]),
                                    lanes.count, "lane"));
    builder.schedule.apply(steps::Vectorize{loops[inner.back()]});
  }
  const std::optional<LoopName> site =
      builder.spread(loops, outer, ceil_div(threads, lanes.count), inner);
  unroll_window(builder, loops, stage);
  if (site && !stage.has_own_loops()) attach_to_threads(builder, *site);
}

void attach_to_threads(ScheduleBuilder& builder, const LoopName& site) {
  for (const std::string& name : builder.helpers_of(site.stage)) {
    builder.try_to_attach(name, site,
                          [&](ScheduleBuilder& trial, const std::vector<int64_t>& piece) {
                            return build_in_registers(trial, builder.stage(name), piece);
                          });
  }
}

}  // namespace tilewright::gpu
