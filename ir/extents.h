// How far a list of axes runs.
#pragma once

#include <vector>

#include "ir/index.h"
#include "ir/support.h"

namespace tilewright {

inline Shape extents_of(const std::vector<Var>& axes) {
  return map_each(axes, [](const Var& axis) { return axis.extent(); });
}

/// The product of `extents` at the estimated sizes. As a real number, it cannot overflow.
inline double estimated_count(const Shape& extents) {
  double count = 1;
  for (const Index& extent : extents) count *= static_cast<double>(estimate(extent));
  return count;
}

inline double point_count(const std::vector<Var>& axes) {
  return estimated_count(extents_of(axes));
}

}  // namespace tilewright
