// Takes out of the kernels the copies that a choice of addresses makes needless.
//
//   let a: f32[1, 64, 7, 7] NCHW8c = ...               a       at joined + 0
//   let b: f32[1, 32, 7, 7] NCHW8c = ...       =>      b       at joined + 12544
//   let joined = concat(a, b, axis=1)                  joined  is not computed
//
// A concatenation qualifies if kernels store its parts anyway, and each is one run of its memory. A
// reshape or a slice qualifies if it is one run of its operand's memory, and would otherwise be a
// kernel of its own; inside its reader's kernel it costs nothing already.
#pragma once

#include <vector>

#include "graph/fuse_stages.h"
#include "graph/pass_options.h"
#include "te/storage.h"

namespace tilewright {

/// Removes the views from `groups`, and the groups that this empties. Stages that users' schedules
/// name, and those of a recurrence stay. Every tensor starts at a multiple of `alignment` bytes.
Views find_views(const Program& program, std::vector<StageGroup>& groups,
                 const ScheduleConstraints& constraints, int64_t alignment);

}  // namespace tilewright
