#include "schedules/cpu/serial_nest.h"

#include <algorithm>

#include "schedules/common/stage_loops.h"
#include "schedules/cpu/register_tile.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// Where the loop over an axis goes, if the stage has one to place.
enum class Place : uint8_t { None, Outside, Inside };

Place place_of(const Schedule& schedule, const ScheduledStage& stage, size_t axis) {
  const auto* scan = stage.stage.as<Scan>();
  const bool is_mixed = scan != nullptr && !contains(scan->free_axes, axis);
  if (stage.stage.tensor.shape()[axis] == 1 && !is_mixed) return Place::None;
  if (const auto* scatter = stage.stage.as<Scatter>()) {
    return scatter->is_free(axis) ? Place::Outside : Place::None;
  }
  if (const auto* sort = stage.stage.as<Sort>()) {
    return axis != sort->axis ? Place::Outside : Place::None;
  }
  if (axis == scan->step) return Place::None;
  // The rows of a contraction share its weights, so a step keeps them together.
  const bool contracts = std::ranges::any_of(schedule.stages(), [&](const ScheduledStage& each) {
    return is_contraction(each.stage) && schedule.step_loop_around(each);
  });
  return !is_mixed && !contracts ? Place::Outside : Place::Inside;
}

}  // namespace

void build_serial_nest(Schedule& schedule, const std::string& name, const Target& target) {
  const ScheduledStage stage = *schedule.find(name);
  const Buffer& tensor = stage.stage.tensor;
  const bool is_sort = stage.stage.as<Sort>() != nullptr;
  const int lanes = is_sort ? 1 : target.core.vector_bytes / std::max(byte_size(tensor.type()), 4);
  const double vectors = (iteration_count(stage.stage) +
                          static_cast<double>(estimate(element_count(tensor.shape())))) /
                         lanes;
  const bool is_large = vectors > 2 * target.core.launch_cycles || !stage.stage.sizes().empty();

  StageLoops loops(schedule, name);
  StageLoops::Names tasks;
  StageLoops::Names inner;
  StageLoops::Names vector;
  int64_t task_count = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Place place = place_of(schedule, stage, axis);
    if (place == Place::None) continue;
    std::string loop = stage.axis_names[axis];
    const int64_t extent = estimate(tensor.shape()[axis]);
    if (is_sort || axis != stage.stage.layout.parts(tensor.rank()).back().axis) {
      (place == Place::Outside ? tasks : inner).push_back(loop);
      if (place == Place::Outside) task_count *= extent;
      continue;
    }
    const std::string lane = loops.split_off(loop, lanes, "lane");
    schedule.apply(steps::Vectorize{loops[lane]});
    vector = {loop, lane};
    const int threads = std::max(target.threads, 2);
    const int64_t strip =
        std::min(ceil_div(extent, int64_t{lanes} * threads), steps::Split::kLargestFactor);
    // Strips narrower than a pair of cache lines would have the threads fight over them.
    if (place == Place::Outside && is_large && task_count < threads &&
        strip * target.core.vector_bytes >= 128) {
      vector.front() = loops.split_off(loop, strip, "strip");
      tasks.push_back(loop);
    }
  }

  StageLoops::Names order = tasks;
  if (stage.step_loop()) order.push_back(*stage.step_loop());
  if (!is_sort) append(order, std::span(stage.axis_names).subspan(tensor.rank()));
  append(order, inner);
  append(order, vector);
  loops.move_inside(order);
  if (is_large && !tasks.empty()) schedule.apply(steps::Parallel{loops[loops.fuse(tasks, "task")]});
}

}  // namespace tilewright
