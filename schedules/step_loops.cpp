#include "schedules/step_loops.h"

#include <algorithm>

namespace tilewright {

std::vector<std::string> step_loops(const ScheduledStage& stage) {
  const auto* scan = stage.stage.as<Scan>();
  if (scan == nullptr) return {};
  std::vector<std::string> loops = {stage.axis_names[scan->step]};
  for (const auto& change : stage.history) {
    const auto* split = std::get_if<steps::Split>(&change);
    const auto place = split != nullptr ? std::ranges::find(loops, split->loop.loop) : loops.end();
    if (place == loops.end()) continue;
    *place = split->inner;
    loops.insert(place, split->outer);
  }
  return loops;
}

}  // namespace tilewright
