// Evaluates a byte that depends on just one other byte for all 256 values, through any chain of
// maps. The map is then a lookup, or nothing at all if the table changes no value.
//
//   let s[i] = u8(round(sigmoid(f32(q[i]) * 0.1) * 255.0))
//   let y[i] = u8(round(f32(q[i]) * f32(s[i]) * 0.004))       =>    let y[i] = y_table[q[i]]
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void tabulate(Graph& graph, const PassOptions& options);

}  // namespace tilewright
