// Which size of Winograd tile suits a convolution, if any.
#pragma once

#include <vector>

#include "graph/convolution.h"
#include "ir/target.h"

namespace tilewright {

/// The results along each side of a tile, best guess first. 1 stands for the direct sum, and is
/// always among them.
std::vector<int> rank_winograd_tiles(const Stage& stage, const Convolution& convolution,
                                     const Target& target);

}  // namespace tilewright
