// Where an intermediate is computed: whole, or piece by piece inside a loop of its readers. Further
// in, its pieces stay in a nearer cache, but more of them overlap and are computed twice.
#pragma once

#include <optional>
#include <vector>

#include "schedules/cpu/workload.h"

namespace tilewright {

struct Placement {
  std::optional<LoopName> loop;
  /// The axes to join, and what one piece covers along each axis.
  std::vector<AxisGroup> groups;
  Shape region;
  /// Set for a rolling buffer. A piece is then what one iteration adds to it.
  std::optional<steps::StoreAt> rolling = {};
  bool may_be_parallel = true;
  double cycles = 0;
};

/// Returns the placements, best first. The readers of `stage` have their loops already, and it has
/// none.
std::vector<Placement> rank_placements(const Schedule& schedule, const ScheduledStage& stage,
                                       const Target& target);

/// The placement at a loop that the caller has chosen, around all of the readers.
Placement placement_at(const Schedule& schedule, const ScheduledStage& stage, const LoopName& loop,
                       const Target& target);

}  // namespace tilewright
