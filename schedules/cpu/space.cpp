#include "schedules/cpu/space.h"

#include <algorithm>
#include <set>

#include "schedules/cpu/inlining.h"
#include "schedules/cpu/placement.h"
#include "schedules/cpu/tiled_nest.h"

namespace tilewright {

Schedule cpu_schedule(const Program& kernel, const Target& target, Choices& choices) {
  Schedule schedule(kernel);
  inline_maps(schedule, choices);
  // Readers first: their loops decide where a stage can go, and how much of it is needed there.
  std::set<std::string> done;
  while (true) {
    const std::vector<ScheduledStage>& stages = schedule.stages();
    const auto next =
        std::find_if(stages.rbegin(), stages.rend(), [&](const ScheduledStage& stage) {
          return stage.stage.is_computed() && !done.contains(stage.name);
        });
    if (next == stages.rend()) return schedule;
    const std::string name = *done.insert(next->name).first;
    if (iteration_count(next->stage) == 0) continue;
    const Placement placement =
        choices.pick(name + ".place", rank_placements(schedule, *next, target));
    if (const auto anchor = build_tiled_nest(schedule, name, placement, target, choices)) {
      done.insert(*anchor);
    }
  }
}

Schedule default_schedule(const Program& kernel, const Target& target) {
  Choices none;
  return cpu_schedule(kernel, target, none);
}

}  // namespace tilewright
