// One schedule of one kernel, compiled; and the check of what it computes.
#pragma once

#include <functional>
#include <vector>

#include "autotune/measure/worker/worker.h"
#include "schedules/schedule.h"
#include "te/storage.h"

namespace tilewright {

struct CompiledSchedule {
  /// One buffer of the compiled kernel.
  struct Argument {
    /// The position of its stage in the kernel, and so in any kernel with the same key.
    size_t stage;
    Layout layout;
  };

  /// `build`, if given, takes the place of `compile_kernel`.
  CompiledSchedule(const Program& kernel, Schedule steps, const Target& target,
                   const std::function<KernelObject(const Function&)>& build = nullptr);

  Schedule schedule;
  std::vector<Argument> arguments;
  std::shared_ptr<const KernelObject> object;
};

/// A compiled schedule in the place of a kernel.
struct KernelRun {
  const Program* kernel;
  const CompiledSchedule* compiled;
  double limit_seconds = std::numeric_limits<double>::infinity();
  /// The views of the kernel's plan, if it has any.
  const Views* views = nullptr;
};

/// Whether two chains of kernels compute the same from the same random inputs, up to the rounding
/// of reordered reductions. Tensors correspond by name. Throws what the worker throws.
bool agree(const std::vector<KernelRun>& trusted, const std::vector<KernelRun>& other,
           tuning::Worker& worker);
}  // namespace tilewright
