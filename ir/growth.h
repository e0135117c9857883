// How counts grow with the symbolic sizes. They are real numbers here, so that they cannot
// overflow.
#pragma once

#include <vector>

#include "ir/index.h"

namespace tilewright {

/// A size that `sizes` lacks has its estimate.
double value_at(const Index& index, const SizeValues& sizes);
/// The product of `extents`, each taken as at least 1.
double count_at(const Shape& extents, const SizeValues& sizes = {});

/// The values at which to try a claim about all sizes: the estimates, each of `sizes` alone far
/// above its estimate, and all of them so.
std::vector<SizeValues> extreme_sizes(const std::vector<Var>& sizes);

/// The largest that the count of `extents` gets at those values, relative to the count of `base`.
double worst_ratio(const Shape& extents, const Shape& base);

/// The symbolic sizes in `extents`, in order of first use.
std::vector<Var> sizes_in(const Shape& extents);

}  // namespace tilewright
