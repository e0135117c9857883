// Finds a place for each allocation. A small one that a single thread uses stays on the stack,
// where a back end can turn it into registers. The others go into scratch memory: the thread's own
// inside a parallel loop, and the function's outside.
//
//   allocate rows: f32[4096]           allocate rows: f32[4096] at 0
//     allocate sums: f32[2048]   =>      allocate sums: f32[2048] at 16384
//       allocate tile: f32[96]             allocate tile: f32[96]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// Also sets the function's scratch sizes.
Function place_allocations(Function function);

}  // namespace tilewright
