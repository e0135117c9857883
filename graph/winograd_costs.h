// Which size of Winograd tile suits a convolution, if any.
#pragma once

#include <vector>

#include "graph/convolution.h"
#include "ir/target.h"

namespace tilewright {

/// The sizes of tile that `convolution` allows. 1 stands for the direct sum.
std::vector<int> winograd_tiles(const Convolution& convolution);
/// Returns the sizes that are worth measuring, best first. The direct sum is always among them.
std::vector<int> rank_winograd_tiles(const std::vector<int>& candidates, const Stage& stage,
                                     const Convolution& convolution, const Target& target);
/// Over images of open size: the largest result for which the direct sum beats tiles of `size`. It
/// is 0 if that holds at no size, or at all sizes, where only a measurement can have chosen them.
int64_t most_direct_elements(int size, const Stage& stage, const Convolution& convolution,
                             const Target& target);

}  // namespace tilewright
