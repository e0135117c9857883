// A map that reads along one axis and writes along another. Its tiles turn in shared memory, so
// that both the reads and the writes of a warp are neighbours.
//
//   blocks over tiles:
//     threads along the axis of the reads:  tile = the stage's value
//     threads along the axis of the writes: result = tile
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

/// Returns false, and changes nothing, unless `root` is such a map, and large enough.
bool build_transposing_nest(ScheduleBuilder& builder, const std::string& root);

}  // namespace tilewright::gpu
