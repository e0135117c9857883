// The threads that a kernel runs on inside the compiler. They are the runtime's own, so a kernel
// behaves here as it will in a library.
#pragma once

#include <cstdint>

#include "runtime/kernel.h"
#include "te/array.h"

namespace tilewright {

class Team {
 public:
  Team(int threads, int64_t thread_scratch_bytes);

  [[nodiscard]] tw_team* get() { return &team_; }

 private:
  Array scratch_;
  tw_team team_;
};

}  // namespace tilewright
