#include "ir/large_stack.h"

#include <pthread.h>

#include <array>
#include <csignal>
#include <vector>

namespace tilewright {
namespace {

constexpr size_t kStackBytes = size_t{128} << 20U;  // Address space; only used pages cost memory.
constexpr size_t kSignalStackBytes = size_t{64} << 10U;

thread_local bool is_running_job = false;

void run_job(const std::function<void()>& job) {
  const bool was_running = std::exchange(is_running_job, true);
  job();
  is_running_job = was_running;
}

/// A program's handler for a stack overflow needs some other stack to run on.
void* work(void* job) {
  std::array<char, kSignalStackBytes> memory;
  stack_t signal_stack = {.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&signal_stack, nullptr);
  run_job(*static_cast<std::function<void()>*>(job));
  signal_stack.ss_flags = SS_DISABLE;
  sigaltstack(&signal_stack, nullptr);
  return nullptr;
}

}  // namespace

bool has_large_stack() { return is_running_job; }

void run_on_large_stacks(size_t count, std::function<void()> job) {
  std::vector<pthread_t> threads(count);
  pthread_attr_t attributes;  // std::thread cannot set the size of its stack.
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  size_t started = 0;
  while (started < count && pthread_create(&threads[started], &attributes, work, &job) == 0) {
    ++started;
  }
  pthread_attr_destroy(&attributes);

  if (started == 0) run_job(job);
  for (size_t i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
}

void destroy_in_turn(const void* object, void (*destroy)(const void*)) {
  using Queue = std::vector<std::pair<const void*, void (*)(const void*)>>;
  thread_local Queue* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->emplace_back(object, destroy);
    return;
  }
  Queue queue;
  waiting = &queue;
  destroy(object);
  while (!queue.empty()) {
    const auto [next, destroy_next] = queue.back();
    queue.pop_back();
    destroy_next(next);
  }
  waiting = nullptr;
}

}  // namespace tilewright
