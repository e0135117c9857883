// Streaming attention in one launch; graph/attention/stream_attention.h has the stages.
//
//   blocks over the heads, and over tiles of queries:
//     queries to shared memory
//     threads over the tile's queries and features, which keep the running sums in registers:
//       for each block of keys:
//         all threads: start to fetch the next block's keys and values
//         all threads: the scores, their peaks, their powers and the sums of those, in shared
//         memory each thread: powers x values, merged into its running sums
//       each thread: its results
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

/// Returns false, and changes nothing, unless the kernel is streaming attention.
bool build_attention_nest(ScheduleBuilder& builder);

}  // namespace tilewright::gpu
