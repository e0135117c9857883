// Weights that several variants or kernels read lie in one layout, so that they are stored once.
#pragma once

#include "schedules/schedule.h"

namespace tilewright {

/// The plain schedule, with a step for each constant that has a `packing`.
Schedule with_shared_packing(const Program& kernel);

/// Gives each constant of `kernel` that has no `packing` yet the layout that it has in `schedule`,
/// which is of a kernel with the same stages.
void adopt_packing(Program& kernel, const Schedule& schedule);

}  // namespace tilewright
