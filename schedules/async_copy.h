// A map as copies that go from global to shared memory without passing through registers.
#pragma once

#include <optional>
#include <vector>

#include "schedules/nest.h"

namespace tilewright {

/// What stands in for the nest's vectorized loop, and for its guards.
struct AsyncCopy {
  GpuOp op;
  std::vector<Index> guards;
};

/// `value` is the nest's, in terms of storage. Nothing unless each vector is 4 to 16 aligned bytes
/// of one buffer, or else all zeros.
std::optional<AsyncCopy> as_async_copy(const Nest& nest, const Expr& value);

/// Whether there is such a copy, from global memory. `nests` are all those of the schedule.
bool can_copy_async(const Nest& nest, const std::vector<Nest>& nests);

}  // namespace tilewright
