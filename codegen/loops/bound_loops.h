// Turns a guard around the whole body of a serial loop into the bounds of that loop.
//
//   for j in n:                  for j in min(i + 1, n):
//     if j <= i:           =>      total += x[j]
//       total += x[j]
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt bound_loops(const Stmt& stmt);

/// Only where data decides the bound. Such a loop must have it before it is partitioned, or it
/// would run on through the whole tensor.
Stmt bound_ragged_loops(const Stmt& stmt);

}  // namespace tilewright
