// Writes out unrolled loops. Guards that only their variables decide disappear.
//
//   unrolled i in 0..3:          a[0] = b[0]
//     if i < 2:            =>    a[1] = b[1]
//       a[i] = b[i]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt unroll_loops(const Stmt& stmt);

}  // namespace tilewright
