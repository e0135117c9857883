// The passes between lowering and a back end.
#pragma once

#include "codegen/loop_pass.h"
#include "ir/target.h"

namespace tilewright {

/// Gives full tiles a version without guards. The result is what `--emit loops` prints.
Function refine_loops(Function function, const LoopObserver& after_pass);

/// Leaves only what a back end translates one to one: flat buffers, plain arithmetic, no arithmetic
/// on 16-bit floats, Launch in place of parallel loops, and a place for every allocation. It sets
/// the function's scratch sizes. `function` has been through `refine_loops`.
Function run_loop_passes(Function function, const Target& target, const LoopObserver& after_pass);

}  // namespace tilewright
