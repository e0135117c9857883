#include "codegen/workers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "runtime/team.h"

namespace tilewright {
namespace {

constexpr size_t kStackBytes = size_t{128} << 20U;  // Address space; only used pages cost memory.

struct Queue {
  const std::function<void(size_t)>& job;
  std::vector<std::exception_ptr> failures;  // One place per job.
  std::atomic<size_t> next = 0;
};

void* drain(void* data) {
  Queue& queue = *static_cast<Queue*>(data);
  const size_t count = queue.failures.size();
  for (size_t number = queue.next++; number < count; number = queue.next++) {
    try {
      queue.job(number);
    } catch (...) {
      queue.failures[number] = std::current_exception();
      queue.next = count;
    }
  }
  return nullptr;
}

}  // namespace

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& job) {
  Queue queue{job, std::vector<std::exception_ptr>(count)};
  std::vector<pthread_t> threads(std::min<size_t>(count, tw_available_cores()));

  pthread_attr_t attributes;  // std::thread cannot set the size of its stack.
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  size_t started = 0;
  while (started < threads.size() &&
         pthread_create(&threads[started], &attributes, drain, &queue) == 0) {
    ++started;
  }
  pthread_attr_destroy(&attributes);

  if (started == 0) drain(&queue);
  for (size_t i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
  for (const std::exception_ptr& failure : queue.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tilewright
