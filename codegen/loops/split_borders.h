// Makes a vector's read at a clamped, reflected or wrapped index a choice between plain reads.
//
//   vectorized l in 16:                 vectorized l in 16:
//     y[l] = x[max(o * 16 + l - 1, 0)]    y[l] = select(o * 16 + l >= 1, x[o * 16 + l - 1], x[0])
//
// `partition_loops` then gives the interior a copy of the loops without the choice.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt split_borders(const Stmt& stmt);

}  // namespace tilewright
