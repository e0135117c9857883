// Makes one store of the unrolled copies of a map that have something in common.
//
//   unrolled c in 3:                      vectorized l in 16:
//     vectorized l in 16:           =>      rgb[l * 3], rgb[l * 3 + 1], rgb[l * 3 + 2] = ...
//       rgb[l * 3 + c] = ...
//
// What the copies share is then computed once, and a back end can interleave their lanes into whole
// vectors.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// The buffers of `stmt` are flat.
Stmt join_copies(const Stmt& stmt);

}  // namespace tilewright
