#include "schedules/scan_region.h"

#include <algorithm>

#include "ir/error.h"

namespace tilewright {

int64_t longest_distance(const Schedule& schedule, const ScheduledStage& scan) {
  const size_t step = scan.stage.as<Scan>()->step;
  int64_t longest = 1;
  for (const ScheduledStage* part = schedule.stages().data(); part <= &scan; ++part) {
    for (const Load& read : part->stage.reads()) {
      if (scan.computes(read.buffer))
        longest =
            std::max(longest, std::abs((read.indices[step] - part->stage.axes()[step]).offset()));
    }
  }
  return longest;
}

void widen_for_scan(const Schedule& schedule, const ScheduledStage& scan, const Var& site,
                    std::vector<Storage::Dimension>& region) {
  for (const ScheduledStage& part : schedule.stages()) {
    const std::optional<LoopName> steps = schedule.step_loop_around(part);
    if (steps && steps->stage == scan.name)
      schedule.reject(scan.attachment->step,
                      fmt::format("{} is part of a step of {}; inline it, or leave the scan whole",
                                  part.name, scan.name));
  }
  const Scan& definition = *scan.stage.as<Scan>();
  const Shape& shape = scan.stage.tensor.shape();
  for (Storage::Dimension& dimension : region) {
    Span& span = dimension.span;
    if (dimension.last == definition.step && scan.storage_scope) {
      const bool follows_steps = definition.sense == Order::Ascending && span.levels.size() == 1 &&
                                 span.levels[0].stride == 1 && span.base == span.count() * site;
      if (!follows_steps) {
        schedule.reject(scan.storage_scope->step,
                        fmt::format("{} does not go through the steps of {} in their order, from "
                                    "the first; remove store_at",
                                    site.name(), scan.name));
      }
      const int64_t distance = longest_distance(schedule, scan);
      span = {span.base - distance, {{1, span.count() + distance}}};
      continue;
    }
    bool is_free = true;
    Index whole = 1;
    for (size_t axis = dimension.first; axis <= dimension.last; ++axis) {
      is_free &= contains(definition.free_axes, axis);
      whole *= shape[axis];
    }
    if (!is_free) span = Span::whole(whole);
  }
}

}  // namespace tilewright
