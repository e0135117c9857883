// Rounds the factors of products to a type of 16 bits that the target multiplies faster. The sums,
// and all between the products, stay in f32.
//
//   c[i, j] = sum[k](a[i, k] * b[k, j])   =>   a_narrow = f16(a);  b_narrow = f16(b)
//                                              c[i, j] = sum[k](f32(a_narrow[i, k]) *
//                                              f32(b_narrow[k, j]))
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// For a GPU: changes the contractions of the nodes that have a `factor_type`.
void narrow_factors(Graph& graph, const PassOptions& options);

/// For a CPU with dot products of bf16: changes those of a model of bf16, or all under --bf16. It
/// follows `fold_scales`, so that weights are rounded once.
void round_to_bf16(Graph& graph, const PassOptions& options);

}  // namespace tilewright
