// Gives a place in the kernel's scratch memory to each buffer that passes between launches, and to
// those of a thread that are too large for its registers. Lists what each launch must be given.
#pragma once

#include "ir/stmt.h"

namespace tilewright::gpu {

Function place_memory(Function function);

}  // namespace tilewright::gpu
