// A GPU's thread computes one element at a time, but moves up to 16 bytes at once. So a vectorized
// loop is unrolled, between wide copies for the accesses that allow them.
//
//   vectorized for l in 4:                   a[0] = copy(x[4 * t], 4)
//     y[4 * t + l] = x[4 * t + l] + z[l, t]  unrolled for l in 4: b[l] = a[l] + z[l, t]
//                                            y[4 * t] = copy(b[0], 4)
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

Stmt split_lanes(const Stmt& stmt);

}  // namespace tilewright::gpu
