// Computes as one the layers that do the same to the same data with different weights, as the three
// projections of attention do. The data is then read once, and in one parallel region.
//
//   let q[i, j: 64] = sum[k](x[i, k] * wq[k, j]) + bq[j]
//   let v[i, j: 32] = sum[k](x[i, k] * wv[k, j]) + bv[j]
//
//   =>  let q_merged[i, j: 96] = sum[k](x[i, k] * w[k, j]) + b[j]     w and b are joined constants
//       let q[i, j: 64] = q_merged[i, j]
//       let v[i, j: 32] = q_merged[i, 64 + j]
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// The options are "merged" and "apart". Where users' schedules name stages, layers stay apart
/// unless they name their merged result. Layouts must not have been planned yet.
void merge_siblings(Graph& graph, const PassOptions& options);

}  // namespace tilewright
