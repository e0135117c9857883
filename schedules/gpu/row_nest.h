// Long reductions, and what is computed from them along the same rows, as in a softmax.
//
//   blocks over a few rows each:
//     for each reduction:   threads over the rows and the 32 lanes of a warp, which fold by
//     shuffles threads over the rows and lanes, serial over the rest of each row: the stage's value
//
// Where the rows themselves are neighbours in memory, each is the work of one thread instead.
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

/// Returns false, and changes nothing, if a thread for each element suits `root` better.
bool build_row_nest(ScheduleBuilder& builder, const std::string& root);

}  // namespace tilewright::gpu
