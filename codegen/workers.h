// Threads for the compiler's own work. Their stacks are large, because passes recurse over
// expressions that may be thousands of levels deep.
#pragma once

#include <cstddef>
#include <functional>

namespace tilewright {

/// Calls `job` with 0 to `count` - 1 on all available cores. If jobs throw, the exception of the
/// lowest number is passed on, so the same input always gets the same message.
void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job);

/// Runs `job` on one such thread and waits for it.
inline void run_on_large_stack(const std::function<void()>& job) {
  for_each_in_parallel(1, [&](size_t) { job(); });
}

}  // namespace tilewright
