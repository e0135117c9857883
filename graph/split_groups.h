// Gives a grouped convolution an axis for its groups, where a vector of its filters would otherwise
// need channels from several places. Each group is then an ordinary contraction.
//
//   conv[n, k: 48, w] = sum[c: 24](x[n, k // 24 * 24 + c, w] * g[k, c])
//
//   =>  conv_groups[n, w, group: 2, k: 24] = sum[c: 24](x[n, group * 24 + c, w] * g'[group, k, c])
//       conv[n, k: 48, w]                  = conv_groups[n, w, k // 24, k % 24]
//
// With the filters last, the second stage reads whole vectors again.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Where either would do, the options are "whole" and "split". Where users' schedules name stages,
/// a stage stays whole unless they name its new one. The results keep their layouts.
void split_groups(Graph& graph, const PassOptions& options);

}  // namespace tilewright
