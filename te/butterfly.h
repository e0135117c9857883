// A butterfly is a map that makes several results from the same few elements, one for each position
// along a short axis, as a small fixed transform does:
//
//   let y[i: 2, t: T] = select(i < 1, x[0, t] + x[1, t], x[0, t] - x[1, t])
//
// With that axis unrolled, the selects vanish and the results share their loads and partial sums.
#pragma once

#include <optional>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// `cases[axis]`, as a chain of selects.
Expr one_of(const Var& axis, const std::vector<Expr>& cases);

/// The position of the axis that tells the cases apart, if `stage` is a butterfly.
std::optional<size_t> butterfly_axis(const Stage& stage);
inline bool is_butterfly(const Stage& stage) { return butterfly_axis(stage).has_value(); }

}  // namespace tilewright
