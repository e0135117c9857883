#include "schedules/gpu/element_nest.h"

#include <algorithm>
#include <bit>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/gpu/accesses.h"
#include "schedules/gpu/tile_loops.h"
#include "te/contraction.h"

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
  const std::optional<int> last = innermost_axis(stage);
  const auto* scatter = stage.as<Scatter>();
  if (!last || (!stage.is_piecewise() && (scatter == nullptr || !scatter->is_free(*last))))
    return {{}};
  if (const auto block = stage.layout.inner_block()) return {{block->axis, block->block}};

  const std::optional<Load> read = main_read(stage);
  const int64_t widest =
      kWidestAccessBytes /
      std::max({byte_size(stage.tensor.type()), read ? byte_size(read->buffer.type()) : 0, 2});
  const std::optional<Var> along =
      read && scatter == nullptr ? contiguous_var(schedule, *read) : std::nullopt;
  const std::vector<Var> axes = stage.axes();
  const auto axis = static_cast<int>(std::ranges::find(axes, along) - axes.begin());
  if (axis != *last && axis < stage.tensor.rank() && estimate(axes[axis].extent()) >= widest)
    return {{axis, widest}, {}};
  const int64_t width = dividing_width(axes[*last].extent(), widest);
  if (width == 1) return {{}};
  std::vector<Lanes> options{{*last, width}, {}};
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
  for (const std::string& loop : spatial_loops(stage)) {
    const int64_t extent =
        piece[std::ranges::find(stage.axis_names, loop) - stage.axis_names.begin()];
    if (extent > 1) tile.push_back(loop);
    elements = checked_mul(elements, extent);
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

/// Where each thread takes a column of a matrix, the block fetches the vector once for them all.
void share_vectors(ScheduleBuilder& builder, const Names& stages, const LoopName& threads) {
  const std::vector<Loop> loops = builder.stage(threads.stage).loops;
  const auto thread = std::ranges::find(loops, threads.loop, &Loop::name);
  for (const std::string& name : stages) {
    const ScheduledStage product = builder.stage(name);
    if (!is_contraction(product.stage) || (name != threads.stage && !product.attachment)) continue;
    for (const Load& read : product.stage.reads()) {
      const auto moves = [&](const Var& axis) { return axis.extent() != 1 && uses(read, axis); };
      if (std::ranges::none_of(product.stage.axes(), moves) &&
          !builder.schedule.stage(read.buffer).attachment)
        share_read(builder, name, read.buffer, {threads.stage, thread[-1].name}, kWarpThreads);
    }
  }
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

/// Each owner goes through all the updates, but waits for memory only on its own. Returns the loop
/// over the owners, and their number.
std::pair<Names, int64_t> partition_scatter(ScheduleBuilder& builder, const ScheduledStage& stage,
                                            int64_t threads) {
  const int64_t rows =
      estimate(element_count(stage.stage.tensor.shape())) / std::max<int64_t>(threads, 1);
  const int64_t most = std::min(rows, 4 * builder.enough_threads() / std::max<int64_t>(threads, 1));
  if (stage.stage.as<Scatter>() == nullptr || most < 2) return {{}, 1};
  const auto best = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most)));
  const int64_t parts =
      builder.choose(stage.name, "owners", std::vector{best, std::max<int64_t>(best / 8, 2)});
  NameSupply names;
  for (const std::string& axis : stage.axis_names) names.reserve(axis);
  const std::string owner = names.fresh("owner");
  builder.schedule.apply(steps::Partition{stage.name, parts, owner});
  return {{owner}, parts};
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
  const auto [owners, parts] = partition_scatter(builder, stage, threads);
  const Lanes lanes = builder.choose(root, "lanes", rank_lanes(builder.schedule, stage.stage));
  const std::optional<int> last = innermost_axis(stage.stage);
  const bool is_last_free = last && contains(outer, stage.axis_names[*last]);
  if (lanes.count > 1)
    append(inner, builder.split_lanes(
                      loops, *std::ranges::find(outer, stage.axis_names[lanes.axis]), lanes.count));
  outer = is_last_free ? chain({owners, outer}) : chain({outer, owners});
  const std::optional<LoopName> site =
      builder.spread(loops, outer, ceil_div(threads * parts, lanes.count), inner);
  unroll_window(builder, loops, stage);
  if (!site || stage.has_own_loops()) return;
  const Names stages = chain({{root}, builder.helpers_of(root)});
  attach_to_threads(builder, *site);
  share_vectors(builder, stages, *site);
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
