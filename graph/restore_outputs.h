// The last word on layouts: gives each output a computed, row-major tensor of its own.
//
//   output y[n, c, h, w] = sigmoid(conv[n, c, h, w])     NCHW8c   =>   plain
//
// A map that nothing else reads just stores differently, as above. Any other output that is
// blocked, or is an input, a constant or listed twice, gets a copying stage, which `fuse_stages`
// then merges into the producer where it can. The copy of `y` is `y_copy`: the name stays with the
// stage that does the work, which is the one that a schedule means.
#pragma once

#include "graph/graph.h"

namespace tilewright {

void restore_outputs(Graph& graph);

}  // namespace tilewright
