// Threads for the compiler's own work. Each has a large stack.
#pragma once

#include <cstddef>
#include <functional>

#include "ir/large_stack.h"

namespace tilewright {

/// Calls `job` with 0 to `count` - 1 on all available cores. If jobs throw, the exception of the
/// lowest number is passed on, so the same input always gets the same message.
void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job);

}  // namespace tilewright
