// Gives each reader of a dequantised tensor its own copy of the conversion, so that what lies in
// memory between kernels, and in the library, stays 8 bits wide.
//
//   let x[i] = f32(q[i]) * 0.5
//   let y[i] = x[i] + z[i]            =>    let y[i] = f32(q[i]) * 0.5 + z[i]
//
// A contraction reads each element many times, so it converts only constants itself.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void sink_dequantization(Graph& graph, const PassOptions& options);

}  // namespace tilewright
