// The guards of a nest that go beyond those of uneven splits. `bound_loops` makes loop bounds of
// them.
#pragma once

#include <vector>

#include "schedules/nest.h"

namespace tilewright {

/// For a stage that is computed at the loop `site`: the guards that leave out the elements beyond
/// the range of every reduction that reads them, directly or through other stages.
std::vector<Nest::Guard> guards_from_readers(const Schedule& schedule, const Nest& nest,
                                             const std::vector<const Nest*>& readers,
                                             const Var& site);

/// Adds weaker forms of the guards, which stand further out and skip a whole tile or loop:
///
///   for o:                               for o:
///     unrolled i in 4:             =>      if o * 4 < n:
///       if o * 4 + i < n: ...                unrolled i in 4: ...
///
/// Where all sizes are numbers, `partition_loops` does as much.
void add_outer_guards(Nest& nest);

}  // namespace tilewright
