// How register tiles are grouped into the tasks of a parallel loop, and the order of both.
//
// A blocking cuts two axes: the vector axis, and one other. It is ranked by the busiest thread's
// share of the work, by what that thread must bring into its caches, and by what its tasks compute
// twice because their inputs overlap.
#pragma once

#include <vector>

#include "schedules/cpu/register_tile.h"

namespace tilewright {

struct Blocking {
  /// For each axis that is not reduced: the register tiles that a task covers along it.
  std::vector<int64_t> tiles_per_task;
  /// Those axes, outermost first: from task to task, and inside a task.
  std::vector<size_t> task_order;
  std::vector<size_t> inner_order;
  bool is_parallel = false;
  double cycles = 0;
};

/// Returns at least one blocking, best first. `passes` is the number of pieces into which the
/// reduction is cut.
std::vector<Blocking> rank_blockings(const Workload& work, const RegisterTile& tile, int64_t passes,
                                     bool may_be_parallel, const Target& target);

/// The bytes that `access` touches while each axis covers the given extent.
double footprint(const Workload& work, const Workload::Access& access,
                 const std::vector<int64_t>& extents);

/// The extents that one register tile covers, with the whole of the reduction.
std::vector<int64_t> tile_extents(const Workload& work, const RegisterTile& tile);

/// The outermost reduced axis that has more than one step, which passes cut.
std::optional<size_t> outer_reduced_axis(const Workload& work);

}  // namespace tilewright
