// Works out which stages make up the kernel of each user schedule.
//
//   let a = ...                       schedule y {
//   let b = f(a)                        compute_at(b, y.i)
//   let c = g(b)                      }
//   output y = c + sum[k](...)
//
// The kernel is y; b, which a step changes; c, which lies between the two; and y_sum, which belongs
// to the statement of y. The stage a is left to fusion.
#pragma once

#include <vector>

#include "graph/fuse_stages.h"
#include "graph/graph.h"
#include "schedules/user_schedule.h"

namespace tilewright {

/// One group for each schedule. `original` is the graph's program before the passes, which tells a
/// stage that folding removed from one that never was.
std::vector<StageGroup> claim_stages(const Graph& graph, const Program& original,
                                     const std::vector<UserSchedule>& schedules);

}  // namespace tilewright
