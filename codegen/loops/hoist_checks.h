// Checks an index that walks through a tensor at its two ends, and not at each step.
//
//   for k in n:                          if start[r] >= 0 && start[r] + n <= N:
//     t += x[checked(start[r] + k)]  =>    for k in n: t += x[start[r] + k]
//                                        else: the loop as it was
//
// In a vector, the lanes are then neighbours, where they were a gather.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt hoist_checks(const Stmt& stmt);

}  // namespace tilewright
