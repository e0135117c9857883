// The legality of the steps for a GPU, and the limits of its hardware.
#pragma once

#include <vector>

#include "ir/target.h"
#include "schedules/nest.h"

namespace tilewright {

// These hold from sm_75 on.
constexpr int64_t kWarpThreads = 32;
constexpr int64_t kMostThreads = 1024;
constexpr int64_t kMostBlocks = (int64_t{1} << 31) - 1;
/// The first compute capability with `cp.async`.
constexpr int kFirstAsyncSm = 80;

/// Throws ScheduleError.
void check_bindings(const Schedule& schedule, const std::vector<Nest>& nests);

/// Whether the blocks of `schedule` have room for what they keep in shared memory.
bool fits_in_shared_memory(const Schedule& schedule, const Target& target);

/// Throws ScheduleError at the first step that `target` cannot carry out.
void check_steps_for(const Schedule& schedule, const Target& target);

}  // namespace tilewright
