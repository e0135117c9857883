// Moves constant per-channel scales into the weights before them, and merges constant shifts, so a
// convolution with a bias and a batch normalisation becomes a convolution with a bias.
//
//   let s[c] = sum[k](x[k] * w[c, k])           let s[c] = sum[k](x[k] * w'[c, k])
//   let t[c] = s[c] + b[c]                 =>   let y[c] = s[c] + y_shift[c]
//   let y[c] = t[c] * g[c] + h[c]
//
// This changes rounding. Nothing is folded that is, or would become, infinite or NaN.
#pragma once

#include "graph/graph.h"
#include "graph/pass_options.h"

namespace tilewright {

/// Run `fold_constants` first. The scaled weights are a copy, so other readers keep the original.
/// They go by its name, so that a schedule can still pack them.
void fold_scales(Graph& graph, const PassOptions& options);

}  // namespace tilewright
