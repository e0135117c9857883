// Takes index conditions out of register tiles and inner loops, by giving each case its own copy.
//
//   for o in 0..3:                       for o in 0..2:
//     unrolled i in 0..6:                  unrolled i in 0..6:
//       if o * 6 + i < 14:         =>        work(o * 6 + i)
//         work(o * 6 + i)                unrolled i in 0..6:
//                                          if i < 2:
//                                            work(12 + i)
//
// A condition is a multiple of its key (here `o`) plus terms in the tile's own variables. The key's
// values fall into ranges where the condition always holds or never does, and a few in between, at
// each of which the tile alone decides it. Padding and concatenation are taken apart the same way.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

Stmt partition_loops(const Stmt& stmt);

}  // namespace tilewright
