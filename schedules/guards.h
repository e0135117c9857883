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

/// Where a whole tile of a GPU's block passes a guard or fails it, rewrites the guard to test the
/// tile. All the threads then take the same way, as tensor cores require.
void make_guards_uniform(Nest& nest);

/// The guard `row <= last` of a contraction's register tile, where a symbolic size decides `last`.
/// A test for each row in each step would cost more than the products. So whole tiles get a loop
/// without any, and in the last tile the spare rows repeat row `last`.
struct RowTail {
  Var row;
  Index last;
};

std::optional<RowTail> find_row_tail(const Nest& nest, const std::vector<Nest>& nests);

}  // namespace tilewright
