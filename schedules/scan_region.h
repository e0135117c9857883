// The part of a scan that is computed inside a loop of its readers.
//
// It can be cut along its free axes. Along the steps it is whole, or else it rolls: each iteration
// of the readers' loop then adds the next steps, and the buffer keeps only those that are still
// read.
#pragma once

#include <vector>

#include "schedules/nest.h"

namespace tilewright {

/// The most steps that `scan` looks back.
int64_t longest_distance(const Schedule& schedule, const ScheduledStage& scan);

/// Grows `region`, which the readers need in one iteration of `site`, by what the scan needs
/// itself. Throws ScheduleError.
void widen_for_scan(const Schedule& schedule, const ScheduledStage& scan, const Var& site,
                    std::vector<Storage::Dimension>& region);

}  // namespace tilewright
