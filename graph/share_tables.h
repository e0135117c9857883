// Where a lookup's table has the elements of a product's weights, has the lookup read those. A
// language model's file often holds its tied embeddings twice, the second time transposed.
//
//   let x[i, k] = table[ids[i], k]                     let x[i, k] = head[k, ids[i]]
//   let y[i, n] = sum[k](h[i, k] * head[k, n])   =>    let y[i, n] = sum[k](h[i, k] * head[k, n])
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void share_tables(Graph& graph, const PassOptions& options);

/// Whether data picks every element that `stage` reads of `table`.
bool only_looks_up(const Stage& stage, const Buffer& table);

}  // namespace tilewright
