// Rounds the factors of a 16-bit model's products to their declared type, which is what a GPU's
// tensor cores multiply. The sums, and all between the products, stay in f32.
//
//   c[i, j] = sum[k](a[i, k] * b[k, j])   =>   a_narrow = f16(a);  b_narrow = f16(b)
//                                              c[i, j] = sum[k](f32(a_narrow[i, k]) *
//                                              f32(b_narrow[k, j]))
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Changes the contractions of the nodes that have a `factor_type`.
void narrow_factors(Graph& graph, const PassOptions& options);

}  // namespace tilewright
