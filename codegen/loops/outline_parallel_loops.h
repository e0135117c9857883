// Makes each parallel loop a Launch, which lists what its body needs from outside.
//
//   parallel i in 0..n:          launch i in 0..n with a, b, k:
//     a[i] = b[i + k]      =>      a[i] = b[i + k]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt outline_parallel_loops(const Stmt& stmt);

}  // namespace tilewright
