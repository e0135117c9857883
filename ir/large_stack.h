// Passes recurse over expressions that may be thousands of levels deep, and a caller's stack may be
// small. So such work moves to a thread of ours, and long chains are freed without recursion.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <utility>

namespace tilewright {

/// Any stack has room to recurse over an expression this deep.
constexpr int kShallowDepth = 32;

/// Whether this thread is one that `run_on_large_stacks` is running.
bool has_large_stack();

/// Runs `job`, which must not throw, on up to `count` new threads and waits for them. If none can
/// be started, it runs on this one.
void run_on_large_stacks(size_t count, std::function<void()> job);

/// Returns what `work` returns, or throws what it throws.
template <typename Work>
auto run_on_large_stack(const Work& work) {
  if (has_large_stack()) return work();
  std::packaged_task<decltype(work())()> task(std::cref(work));
  run_on_large_stacks(1, std::ref(task));
  return task.get_future().get();
}

/// Calls `destroy` on `object`: at once, or after the call that this one is inside of.
void destroy_in_turn(const void* object, void (*destroy)(const void*));

/// Like `make_shared`, for a value that may own a long chain of others.
template <typename T>
std::shared_ptr<const T> make_chain_link(T value) {
  return {new T(std::move(value)), [](const T* link) {
            destroy_in_turn(link, [](const void* object) { delete static_cast<const T*>(object); });
          }};
}

}  // namespace tilewright
