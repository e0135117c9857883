// Takes the scales of quantised operands out of a sum of products. If both are quantised, the sum
// is then one of integers.
//
//   let a[i, k] = (f32(qa[i, k]) - 3.0) * 0.5
//   let b[k, j] = f32(qb[k, j]) * scale[j]
//   let c[i, j] = sum[k](a[i, k] * b[k, j])
//
//   =>  let c_sum[i, j] = sum[k]((i32(qa[i, k]) - 3) * i32(qb[k, j]))
//       let c[i, j] = f32(c_sum[i, j]) * (0.5 * scale[j])
//
// Padding and reshaping on the way move the levels instead. Where scales change from block to block
// along the sum, each block gets a sum of its own, and a second sum adds those up.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// A sum of floats stays one if the target has no dot products, or if 32 bits might overflow.
void factor_scales(Graph& graph, const PassOptions& options);

}  // namespace tilewright
