// Reductions whose range depends on an axis or on data.
//
//   sum[j: i + 1](x[j])      is stored as      sum[j: N](select(j <= i, x[j], 0))
//
// So an extent never depends on an axis, and a pass that knows nothing of ranges is still right.
// Lowering takes the guard out again, and it ends up as the bound of a loop. That happens however
// the guard came there.
#pragma once

#include <optional>
#include <vector>

#include "te/stage.h"

namespace tilewright {

struct ReductionRange {
  /// A term counts if each of these is >= 0. Each uses a reduced axis.
  std::vector<Index> guards;
  /// The values of a term that counts.
  std::vector<Expr> values;
};

/// There are no guards in a short reduction, such as a window: it is unrolled, and selects suit it.
ReductionRange range_of(const Reduce& reduce);

/// The extent of `axis` at which `guard` stops holding, if it has the form `axis < extent`.
std::optional<Index> extent_under(const Index& guard, const Var& axis);

/// The terms that one element folds at the estimated sizes.
double estimated_length(const Reduce& reduce);

/// A size that is long enough to stand for `axis`, whose extent depends on other axes or on data.
/// Where only data limits it, that is one step past the end of a tensor that `reads` walk along
/// it, so that a longer range still fails the check of that read. None if nothing limits it.
std::optional<Index> longest_extent(const Var& axis, const std::vector<Load>& reads);

}  // namespace tilewright
