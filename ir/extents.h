// How far a list of axes runs.
#pragma once

#include <vector>

#include "ir/index.h"
#include "ir/support.h"

namespace tilewright {

inline Shape extents_of(const std::vector<Var>& axes) {
  return map_each(axes, [](const Var& axis) { return axis.extent(); });
}

/// The points that `axes` span at the estimated sizes. As a real number, it cannot overflow.
inline double point_count(const std::vector<Var>& axes) {
  double count = 1;
  for (const Var& axis : axes) count *= static_cast<double>(estimate(axis.extent()));
  return count;
}

}  // namespace tilewright
