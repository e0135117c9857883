// Works out the range of each integer tensor, and uses it.
//
//   let bin[i] = i32(pixel[i]) // 4                 0 to 63, so counts[bin[i]] needs no check
//   let s[x] = i32(p[x]) + 2 * i32(p[x + 1])        0 to 765, so it is computed and stored as i16
//
// A comparison that the ranges decide goes, and with it a check or a clamp. A map whose values all
// fit in 16 bits takes twice the lanes.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void bound_integers(Graph& graph, const PassOptions& options);

}  // namespace tilewright
