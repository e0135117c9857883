// The threads that a kernel runs on inside the compiler. They are the runtime's own, so a kernel
// behaves here as it will in a library.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/kernel.h"
#include "te/array.h"

namespace tilewright {

/// Copies share their threads.
class Team {
 public:
  Team(int threads, int64_t thread_scratch_bytes);

  [[nodiscard]] int threads() const { return team_->threads; }

  /// Calls `kernels`, which may launch parallel loops and must not throw.
  void run(const std::function<void(tw_team&)>& kernels) const;

 private:
  Array scratch_;
  std::shared_ptr<tw_team> team_;
};

}  // namespace tilewright
