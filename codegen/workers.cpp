#include "codegen/workers.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <exception>
#include <vector>

#include "runtime/team.h"

namespace tilewright {
namespace {

constexpr size_t kStackBytes = size_t{128} << 20U;  // Address space; only used pages cost memory.
constexpr size_t kSignalStackBytes = size_t{64} << 10U;

struct Queue {
  const std::function<void(size_t)>& job;
  std::vector<std::exception_ptr> failures;  // One place per job.
  std::atomic<size_t> next = 0;
};

void drain(Queue& queue) {
  const size_t count = queue.failures.size();
  for (size_t number = queue.next++; number < count; number = queue.next++) {
    try {
      queue.job(number);
    } catch (...) {
      queue.failures[number] = std::current_exception();
      queue.next = count;
    }
  }
}

/// A program's handler for a stack overflow needs some other stack to run on.
void* work(void* queue) {
  std::array<char, kSignalStackBytes> memory;
  stack_t signal_stack = {.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&signal_stack, nullptr);
  drain(*static_cast<Queue*>(queue));
  signal_stack.ss_flags = SS_DISABLE;
  sigaltstack(&signal_stack, nullptr);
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
         pthread_create(&threads[started], &attributes, work, &queue) == 0) {
    ++started;
  }
  pthread_attr_destroy(&attributes);

  if (started == 0) drain(queue);
  for (size_t i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
  for (const std::exception_ptr& failure : queue.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tilewright
