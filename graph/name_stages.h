// Gives every stage an identifier of its own, so that a schedule can name it.
//
//   let relu = ...                    let relu = ...
//   let relu = ...            =>      let relu_2 = ...
//   input "image:0"                   input image_0
//
// Where names clash, one that the user chose beats one that an operator made up, and then the
// older one wins. Ports keep their names, and stages their positions.
#pragma once

#include "graph/graph.h"

namespace tilewright {

void name_stages(Graph& graph);

}  // namespace tilewright
