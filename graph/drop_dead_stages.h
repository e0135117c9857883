// Leaves out what no output needs, through branches and loops too.
#pragma once

#include "graph/graph.h"

namespace tilewright {

/// The model's inputs stay. A variable that nothing needs goes, and so do its transfers.
void drop_dead_stages(Graph& graph);

}  // namespace tilewright
