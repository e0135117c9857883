// Turning prefetch steps into hints.
//
// Asking for a whole block at once would stall on the memory system's queues. So the block that the
// next iteration reads is dealt out over the innermost loop of the stage that reads it:
//
//   for panel:                 # prefetch(weights, panel)
//     for tile in 0..8:
//       for k in 0..512:
//         prefetch weights[(panel + 1) * 32768 + (tile * 512 + k) * 8]
//
// Where data picks the rows, the loop fetches the row that it will look up some iterations later.
#pragma once

#include <unordered_map>
#include <vector>

#include "schedules/nest.h"

namespace tilewright {

/// The hints that open the body of each loop. Throws ScheduleError.
std::unordered_map<Var, std::vector<Stmt>> plan_prefetches(const Schedule& schedule,
                                                           const std::vector<Nest>& nests);

/// The innermost serial loop of `reader` from one iteration of which to the next data picks other
/// rows of `tensor`.
std::optional<LoopName> loop_of_lookups(const Schedule& schedule, const std::string& reader,
                                        const std::string& tensor);

}  // namespace tilewright
