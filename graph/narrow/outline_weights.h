// Where many rows share weights that must be widened, makes the widening a stage. A schedule can
// then do it once for each panel, into the cache, and not once for each register tile.
//
//   let c[i: 128, j] = sum[k](a[i, k] * f32(w[k, j]))
//
//   =>  let c_weights[j, k] = f32(w[k, j])
//       let c[i: 128, j] = sum[k](a[i, k] * c_weights[j, k])
//
// With few rows, or an open number of them, the weights are still widened in registers.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Whether each element of `weights` serves many results of `stage`, at all sizes.
bool has_many_rows(const Stage& stage, const Expr& weights);

void outline_weights(Graph& graph, const PassOptions& options);

}  // namespace tilewright
