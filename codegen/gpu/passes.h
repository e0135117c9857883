// From lowered loops to what the back end translates for a GPU.
#pragma once

#include "codegen/loop_pass.h"

namespace tilewright::gpu {

/// The passes whose result a person can still read: launches, with their barriers.
Function refine_loops(Function function, const LoopObserver& after_pass);

/// The rest. Afterwards the host's code only loops and launches, buffers are flat, and no loop is
/// unrolled or vectorized.
Function run_loop_passes(Function function, const LoopObserver& after_pass);

}  // namespace tilewright::gpu
