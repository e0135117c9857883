// Computes convolutions with fewer multiplications, as ordinary stages. With tiles t of 4 x 4
// results, which read 6 x 6 inputs:
//
//   conv[n, k, h, w] = sum[c, r: 3, s: 3](x[n, c, h + r, w + s] * g[k, c, r, s])
//
//   =>  weights[k, i: 6, j: 6, c]   = G g G', which is folded
//       inputs_h[i: 6, j: 6, t, c]  = a transform down the tile's 6 x 6 of x
//       inputs_w[i: 6, j: 6, t, c]  = a transform across that
//       products[i: 6, j: 6, t, k]  = sum[c](inputs_w[i, j, t, c] * weights[k, i, j, c])
//       outputs_h[p: 4, j: 6, t, k] = a transform down the products
//       outputs_w[p: 4, q: 4, t, k] = a transform across that
//       conv[n, k, h, w]            = outputs_w[h % 4, w % 4, the tile of (n, h, w), k]
//
// A huge value or a NaN then spoils the whole of its tiles. So each such convolution is also listed
// among the graph's approximations, with a test that finds the results to compute again directly.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// The options are "direct", and "f2", "f4" and so on for the size of a tile, ranked by a model of
/// the target. Where users' schedules name stages, a convolution is direct unless they name its new
/// stages. The results keep their layouts.
void apply_winograd(Graph& graph, const PassOptions& options);

}  // namespace tilewright
