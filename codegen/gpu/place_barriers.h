// Puts a barrier between two pieces of work of which one writes a buffer that the other uses, if
// that buffer is not a thread's own.
//
//   for k in 9:                            for k in 9:
//     threads: s[t] = x[k, t]                barrier                the last iteration read s
//     threads: y[t] += s[63 - t]     =>      threads: s[t] = x[k, t]
//                                            barrier
//                                            threads: y[t] += s[63 - t]
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

/// The guards have been sunk.
Stmt place_barriers(const Stmt& stmt);

}  // namespace tilewright::gpu
