// Computes once what a model computes several times from the same tensors, as when each layer looks
// up the same positions, or two products each round the same data.
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Cheap maps stay apart unless they follow something that is merged, since each reader can inline
/// its own. Offers the knob `duplicates`.
void merge_duplicates(Graph& graph, const PassOptions& options);

}  // namespace tilewright
