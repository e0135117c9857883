// One schedule of one kernel, compiled; and the check of what it computes.
#pragma once

#include <functional>
#include <vector>

#include "autotune/worker/worker.h"
#include "schedules/schedule.h"
#include "te/storage.h"

namespace tilewright {

struct Candidate {
  /// One buffer of the compiled kernel.
  struct Argument {
    /// The position of its stage in the kernel, and so in any kernel with the same key.
    size_t stage;
    Layout layout;
  };

  /// `build`, if given, takes the place of `compile_kernel`.
  Candidate(const Program& kernel, Schedule steps, const Target& target,
            const std::function<KernelObject(const Function&)>& build = nullptr);

  Schedule schedule;
  std::vector<Argument> arguments;
  std::shared_ptr<const KernelObject> object;
};

/// A candidate in the place of a kernel.
struct KernelRun {
  const Program* kernel;
  const Candidate* candidate;
  double limit_seconds = std::numeric_limits<double>::infinity();
  /// Those of the kernel's plan, if it has any.
  const Views* views = nullptr;
};

/// Whether two chains of kernels compute the same from the same random inputs, up to the rounding
/// of reordered reductions. Tensors correspond by name. Throws what the worker throws.
bool agree(const std::vector<KernelRun>& trusted, const std::vector<KernelRun>& other,
           tuning::Worker& worker);
/// The same for two schedules of one kernel, in a worker of their own.
bool agree(const Program& kernel, const Candidate& a, const Candidate& b, int threads);

}  // namespace tilewright
