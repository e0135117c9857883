// Takes out of a loop nest what only serves explicit vectors, and would hinder a C compiler.
//
//   vectorized l in 0..8:             vectorized l in 0..3:
//     if l < 3:                =>       a[l] = b[l]
//       a[l] = b[l]
//   prefetch b[64]
#pragma once

#include "ir/stmt.h"

namespace tilewright::c {

Stmt simplify_loops(const Stmt& stmt);

}  // namespace tilewright::c
