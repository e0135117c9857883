// Lets a thread that has no element of its own still take part in what its block does together.
//
//   threads for t in 64:                     threads for t in 64:
//     if t < 50:                               for k in 9:
//       for k in 9:                    =>        threads for t in 64: fill(t, k)
//         threads for t in 64: fill(t, k)        if t < 50: use(t, k)
//         use(t, k)
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

/// Afterwards, all the threads of a block take the same way to any statement that needs them all.
Stmt sink_guards(const Stmt& stmt);

}  // namespace tilewright::gpu
