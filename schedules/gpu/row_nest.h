// Long reductions, and what is computed from them along the same rows, as in a softmax.
//
//   blocks over a few rows each:
//     for each reduction, a warp for each row:
//       serial over the row, in vectors: each thread's part; then the threads fold by shuffles
//     a warp for each row, serial over the rest of it: the stage's value
//
// A long row has a block to itself, whose warps each reduce one part. Where the rows themselves are
// neighbours in memory, each is the work of one thread instead.
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

/// The warps that share a long row.
constexpr int64_t kWarpsForRow = 16;

/// Whether the elements that `reduction` folds into neighbouring results lie together.
bool reduces_columns(const Schedule& schedule, const Stage& reduction);

/// Returns false, and changes nothing, if a thread for each element suits `root` better.
bool build_row_nest(ScheduleBuilder& builder, const std::string& root);

}  // namespace tilewright::gpu
