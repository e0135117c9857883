// Turns a tile of scattered accesses into contiguous ones and a transposition in registers.
//
//   unrolled r in 4:                     unrolled l in 4:
//     vectorized l in 4:           =>      vectorized r in 4: t0[l * 4 + r] = a[l * 100 + r]
//       b[r * 4 + l] = a[l * 100 + r]    t1 = the even elements of t0, then the odd ones
//                                        t2 = the same of t1
//                                        unrolled r in 4:
//                                          vectorized l in 4: b[r * 4 + l] = t2[r * 4 + l]
//
// Each round rotates the bits of an element's position by one, and costs one shuffle per vector.
// Stores that scatter are treated alike.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// The buffers of `stmt` are flat.
Stmt transpose_tiles(const Stmt& stmt);

}  // namespace tilewright
