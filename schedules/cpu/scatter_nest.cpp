#include "schedules/cpu/scatter_nest.h"

#include <algorithm>

#include "schedules/cpu/register_tile.h"
#include "schedules/cpu/stage_loops.h"

namespace tilewright {

void build_scatter_nest(Schedule& schedule, const std::string& name, const Target& target) {
  const ScheduledStage stage = *schedule.find(name);
  const Buffer& tensor = stage.stage.tensor;
  const Scatter& scatter = *stage.stage.as<Scatter>();
  const int lanes = target.vector_bytes / std::max(byte_size(tensor.type()), 4);
  const double vectors = (iteration_count(stage.stage) +
                          static_cast<double>(estimate(element_count(tensor.shape())))) /
                         lanes;
  const bool is_large = vectors > 2 * kLaunchCycles;

  StageLoops loops(schedule, name);
  StageLoops::Names tasks;
  StageLoops::Names inner;
  int64_t task_count = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (!scatter.is_free(axis) || tensor.shape()[axis] == 1) continue;
    std::string loop = stage.axis_names[axis];
    const int64_t extent = estimate(tensor.shape()[axis]);
    if (axis != stage.stage.layout.parts(tensor.rank()).back().axis) {
      tasks.push_back(loop);
      task_count *= extent;
      continue;
    }
    const std::string lane = loops.split_off(loop, lanes, "lane");
    schedule.apply(steps::Vectorize{loops[lane]});
    inner = {loop, lane};
    const int threads = std::max(target.threads, 2);
    const int64_t strip =
        std::min(ceil_div(extent, int64_t{lanes} * threads), steps::Split::kLargestFactor);
    // Strips narrower than a pair of cache lines would have the threads fight over them.
    if (is_large && task_count < threads && strip * target.vector_bytes >= 128) {
      inner.front() = loops.split_off(loop, strip, "strip");
      tasks.push_back(loop);
    }
  }

  StageLoops::Names order = tasks;
  append(order, std::span(stage.axis_names).subspan(tensor.rank()));
  append(order, inner);
  loops.move_inside(order);
  if (is_large && !tasks.empty()) schedule.apply(steps::Parallel{loops[loops.fuse(tasks, "task")]});
}

}  // namespace tilewright
