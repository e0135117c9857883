// A member of a reduction's tuple may be the same all along a loop of the register tile, as the
// running maximum of attention is for all features. If each iteration reads that member from the
// last one's accumulator, which is written last, then they share the work that depends on it alone.
#pragma once

#include "schedules/nest.h"

namespace tilewright {

/// `totals` read the accumulators. They stay as they are on a CPU, where such a loop is a vector.
Reducer::Tuple with_uniform_members(const Nest& nest, Reducer::Tuple totals);

}  // namespace tilewright
