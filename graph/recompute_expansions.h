// Computes a tensor that is far larger than its operands wherever it is read, and never stores it.
//
//   let d[i, j] = p[j] - p[i]
//   let f[i, j] = m[j] / (d[i, j] * d[i, j] + 0.01)
//   output a[i] = sum[j](f[i, j] * d[i, j])
//     =>
//   output a[i] = sum[j](m[j] / (...) * (p[j] - p[i]))
//
// That covers maps and short reductions, unless a reader uses each element many times.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void recompute_expansions(Graph& graph, const PassOptions& options);

}  // namespace tilewright
