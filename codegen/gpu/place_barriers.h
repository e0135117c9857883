// Puts a barrier between two pieces of work of which one writes a buffer that the other uses, if
// that buffer is not a thread's own. Buffers that take turns in shared memory count as one.
//
//   for k in 9:                            for k in 9:
//     threads: s[t] = x[k, t]                barrier                the last iteration read s
//     threads: y[t] += s[63 - t]     =>      threads: s[t] = x[k, t]
//                                            barrier
//                                            threads: y[t] += s[63 - t]
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

/// The guards have been sunk, and shared memory has been placed.
Stmt place_barriers(const Stmt& stmt);

}  // namespace tilewright::gpu
