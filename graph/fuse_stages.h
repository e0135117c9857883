// Decides which stages run together as one kernel.
//
//   padded  conv  biased  relu | padded  conv  biased  sum  relu | mean  scaled | flat  dense
//
// A group ends in the results of one definition: all the readers of any other member are members
// too. So groups cannot form a cycle, and can run in the order of their results.
//
// First each anchor, a contraction or a window, takes the pointwise stages after it, which can then
// work on its registers. Every other stage joins its readers' group, if they have one and it pays.
// Last, two groups may merge if they share an axis along which the tensor between them can be made
// and used in tiles.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/pass_options.h"

namespace tilewright {

/// Schedules take more than linear time in the number of stages.
constexpr size_t kMaxGroupStages = 48;

/// Returns the groups in an order that can run. `program` has no dead stages, and its results are
/// gathered. The `given` groups are among those returned, unchanged. The knob `fusion` has the last
/// word on each merge of two groups.
std::vector<StageGroup> fuse_stages(const Program& program, const std::vector<StageGroup>& given,
                                    const PassOptions& options);

}  // namespace tilewright
