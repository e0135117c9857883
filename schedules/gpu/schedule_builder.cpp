#include "schedules/gpu/schedule_builder.h"

#include <algorithm>

#include "ir/extents.h"
#include "schedules/check_bindings.h"

namespace tilewright::gpu {
namespace {

/// Repeating this many steps costs less than another launch.
constexpr double kStepsPerLaunch = 1e5;

double real_size(const Index& size) { return static_cast<double>(estimate(size)); }

}  // namespace

void ScheduleBuilder::bind(const StageLoops& loops, const Names& names, steps::Bind::To to) {
  for (const std::string& name : names) schedule.apply(steps::Bind{loops[name], to});
}

void ScheduleBuilder::unroll(const StageLoops& loops, const Names& names) {
  for (const std::string& name : names) schedule.apply(steps::Unroll{loops[name]});
}

Names ScheduleBuilder::split_lanes(StageLoops& loops, std::string& loop, int64_t count) {
  if (count == 1) return {};
  const std::string lane = loops.split_off(loop, count, "lane");
  schedule.apply(steps::Vectorize{loops[lane]});
  return {lane};
}

std::optional<LoopName> ScheduleBuilder::spread(StageLoops& loops, Names names, int64_t iterations,
                                                const Names& inner) {
  if (names.empty()) return std::nullopt;
  std::vector<int64_t> sizes{128, 256, 64};
  if (iterations <= sizes.back()) sizes = {iterations > kWarpThreads ? sizes.back() : kWarpThreads};
  const auto in_order = [&] {
    Names order = names;
    append(order, inner);
    loops.move_inside(order);
  };
  in_order();
  // Joined axes would have a part of a scan's step computed for other steps too.
  if (!schedule.step_loop_around(*schedule.find(loops.stage()))) names = {loops.fuse(names, "all")};
  const std::string thread =
      loops.split_off(names.back(), choose(loops.stage(), "threads", sizes), "thread");
  bind(loops, names, steps::Bind::To::Blocks);
  bind(loops, {thread}, steps::Bind::To::Threads);
  return loops[thread];
}

Names ScheduleBuilder::helpers_of(const std::string& root) const {
  Names found;
  const auto is_inside = [&](const ScheduledStage* reader) {
    return reader->name == root || contains(found, reader->name);
  };
  for (const ScheduledStage* each = schedule.find(root); each-- != schedule.stages().data();) {
    const auto readers = schedule.readers_of(each->stage.tensor);
    if (each->stage.is_piecewise() && !done.contains(each->name) &&
        !by_blocks.contains(each->name) && !readers.empty() && !schedule.is_output(*each) &&
        std::ranges::all_of(readers, is_inside))
      found.push_back(each->name);
  }
  return found;
}

void ScheduleBuilder::try_to_attach(
    const std::string& name, const LoopName& site,
    const std::function<bool(ScheduleBuilder&, const std::vector<int64_t>&)>& build) {
  try {
    ScheduleBuilder trial = *this;
    trial.schedule.apply(steps::ComputeAt{name, site});
    const Stage attached = stage(name).stage;
    const std::vector<Nest> nests = plan_nests(trial.schedule);
    const Nest& nest = nest_of(nests, attached.tensor);
    const Shape piece = region_shape(nest.storage.region);
    if (!std::ranges::all_of(piece, &Index::is_constant)) return;
    double computed = real_size(element_count(piece));
    for (const For& loop : nest.enclosing) computed *= real_size(loop.var.extent());
    const double repeated = computed - (2 * real_size(element_count(attached.tensor.shape())));
    if (repeated * reduction_length(attached) > kStepsPerLaunch ||
        !build(trial, constant_dims(piece)))
      return;
    const std::vector<Nest> built = plan_nests(trial.schedule);
    if (nest_of(built, attached.tensor).is_shared() &&
        !fits_in_shared_memory(trial.schedule, target))
      return;
    schedule = std::move(trial.schedule);
    done.insert(name);
  } catch (const ScheduleError&) {
    return;  // It gets a launch of its own.
  }
}

double reduction_length(const Stage& stage) { return point_count(stage.reduced_axes()); }

Names spatial_loops(const ScheduledStage& stage) {
  Names names;
  for (const Layout::Part& part : stage.stage.layout.parts(stage.stage.tensor.rank())) {
    const std::string& name = stage.axis_names[part.axis];
    if (std::ranges::count(stage.loops, name, &Loop::name) > 0 && name != stage.step_loop())
      add_once(names, name);
  }
  return names;
}

Names reduced_loops(const ScheduledStage& stage) {
  Names names;
  for (const Loop& loop : stage.loops) {
    if (loop.is_reduced) names.push_back(loop.name);
  }
  return names;
}

}  // namespace tilewright::gpu
