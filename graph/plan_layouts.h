// Stores the results of convolutions with their channels in blocks of one vector, and keeps that
// layout in every later stage that keeps the channel axis.
//
//   input x: f32[1, 3, 224, 224]                                   plain
//   let conv[n, c, h, w] = sum[k, r, s](x[n, k, h + r, w + s] * w[c, k, r, s])     NCHW8c
//   let relu[n, c, h, w] = max(conv[n, c, h, w], 0.0)              NCHW8c
//   let total[n, c] = sum[h, w](relu[n, c, h, w])                  plain
//
// Any stage can read any layout, so no conversion is ever needed, and only speed is at stake.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Leaves inputs plain, and constants too: a schedule packs those for its own tile.
/// The knob `block` may choose two vectors for a block, or no blocks where they would be much
/// padded. On a GPU, the channels lie last instead.
void plan_layouts(Graph& graph, const PassOptions& options);

}  // namespace tilewright
