// Decides which stages run together as one kernel.
//
//   padded  conv  biased  relu | padded  conv  biased  sum  relu | mean  scaled | flat  dense
//
// A group has one result, its last stage: all the readers of any other member are members too. So
// groups cannot form a cycle, and can run in the order of their results.
//
// First each contraction or window takes the pointwise stages after it, which can then work on its
// registers. Every other stage joins its readers' group, if they have one and it pays. Last, groups
// merge where the tensor between them can be made and used piece by piece: along chains of
// stencils, where a heavy result is only reduced further, row by row through attention, and between
// a convolution and a window.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/decisions.h"
#include "ir/target.h"
#include "te/stage.h"

namespace tilewright {

/// The positions of computed stages, in order.
using StageGroup = std::vector<size_t>;

/// Schedules take more than linear time in the number of stages.
constexpr size_t kMaxGroupStages = 48;

/// Returns the groups in an order that can run. `program` has no dead stages. The `given` groups,
/// which have one result each, are among them unchanged. `decider` has the last word on each merge
/// of two groups. Two heavy groups merge only if `heavy_for` says how large the caches are.
std::vector<StageGroup> fuse_stages(const Program& program,
                                    const std::vector<StageGroup>& given = {},
                                    const Decider& decider = nullptr,
                                    const Target* heavy_for = nullptr);

}  // namespace tilewright
