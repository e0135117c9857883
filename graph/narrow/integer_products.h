// Makes a sum of products of dequantised values a sum of integers, which the scales then multiply.
//
//   let a[i, k] = (f32(qa[i, k]) - 3.0) * 0.5         let c_sum[i, j] = sum[k]((i32(qa[i, k]) - 3)
//   * let b[k, j] = f32(qb[k, j]) * scale[j]       =>                            i32(qb[k, j])) let
//   c[i, j] = sum[k](a[i, k] * b[k, j])           let c[i, j] = f32(c_sum[i, j]) * (0.5 * scale[j])
//
// Padding and reshaping between the two move the levels instead. Where scales change from block to
// block along the sum, each block gets an integer sum, and a sum of floats adds those up.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// A sum of floats stays one if the target has no dot products, or if 32 bits might overflow.
void integer_products(Graph& graph, const PassOptions& options);

}  // namespace tilewright
