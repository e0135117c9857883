// Computes attention block by block of keys, so that the scores are never stored whole. With i a
// query, j a key, t a block of keys and e a feature:
//
//   scores[i, j]   = score(sum[d](queries[i, d] * keys[j, d]))
//   peaks[i, t]    = max[j in t](scores[i, j])
//   powers[i, j]   = exp(scores[i, j] - peaks[i, t of j])
//   sums[i, t]     = sum[j in t](powers[i, j])
//   mixed[i, t, e] = sum[j in t](powers[i, j] * values[j, e])
//   peak, total, weighted [i, e] = merge[t](peaks[i, t], sums[i, t], mixed[i, t, e])
//   y[i, e]        = weighted[i, e] / total[i, e]
//
// `merge` keeps a running maximum, and rescales the sums to it. It is a declared reduction, so a
// schedule may take the blocks in turn, or give them to different threads. Its range leaves out the
// blocks that the mask hides. Each schedule space has an attention_nest.h.
#pragma once

#include <vector>

#include "graph/dataflow.h"
#include "graph/pass_options.h"

namespace tilewright {

/// Offers the knob `attention`.
void stream_attention(Graph& graph, const PassOptions& options);

/// The stages of each streaming attention, which make one kernel.
std::vector<StageGroup> attention_kernels(const Program& program);

}  // namespace tilewright
