#include "codegen/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "runtime/team.h"

namespace tilewright {

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  run_on_large_stacks(std::min<size_t>(count, tw_available_cores()), [&] {
    for (size_t number = next++; number < count; number = next++) {
      try {
        job(number);
      } catch (...) {
        failures[number] = std::current_exception();
        next = count;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tilewright
