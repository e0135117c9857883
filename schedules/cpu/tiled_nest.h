// The steps that give one stage, and the reduction in its register tile, their loops:
//
//   parallel task:                        the blocking's task order
//     for each tile of the task:          its inner order
//       for the reduction:                the anchor's loops
//         unrolled rows, unrolled vectors, lanes: total += ...
//       unrolled rows, unrolled vectors, lanes: result = epilogue(total)
//
// A long reduction is cut into passes instead, each of which sweeps all the rows of a task while
// its part of the operands stays in the cache.
#pragma once

#include <string>
#include <vector>

#include "schedules/choices.h"
#include "schedules/cpu/placement.h"

namespace tilewright {

/// It may add stages: copies of operands, which are left for the caller to schedule, and a local
/// result. Returns the other stages that now have their loops: the anchor, and its sums over
/// blocks.
std::vector<std::string> build_tiled_nest(Schedule& schedule, const std::string& root,
                                          const Placement& placement, const Target& target,
                                          Choices& choices);

}  // namespace tilewright
