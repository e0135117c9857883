// One schedule of one kernel, compiled and loaded.
#pragma once

#include <vector>

#include "codegen/llvm/jit.h"
#include "schedules/schedule.h"

namespace tilewright {

struct Candidate {
  /// One buffer of the compiled kernel.
  struct Argument {
    /// The position of its stage in the kernel, and so in any kernel with the same key.
    size_t stage;
    Layout layout;
  };

  Candidate(const Program& kernel, Schedule steps, const Target& target);

  Schedule schedule;
  std::vector<Argument> arguments;
  KernelObject object;
  JitKernel code;

 private:
  KernelObject compile(const Program& kernel, const Target& target);
};

/// Whether the two compute the same from the same random inputs, up to the rounding of reordered
/// reductions.
bool agree(const Program& kernel, const Candidate& a, const Candidate& b, int threads);

}  // namespace tilewright
