// Makes one reduction of those that go over the same pairs, and share work or a large tensor.
//
//   nearest[i] = argmin[j](d[i, j])
//   distance[i] = min[j](d[i, j])       =>      both[i] = (argmin, min)[j](d[i, j])
//
// What they share is then computed once, and a tensor that only they read need not be stored.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

void merge_reductions(Graph& graph, const PassOptions& options);

}  // namespace tilewright
