// Compares each compiled kernel with the interpreter, on the inputs that it gets inside its model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "driver/commands/verify/compare_arrays.h"
#include "graph/plan.h"

namespace tilewright {

struct KernelCheck {
  int64_t compared_elements = 0;
  /// The position of the first kernel that differs, and how it does.
  std::optional<size_t> kernel;
  std::string difference;
};

/// `model` is compiled from `plan`. `calls` holds the inputs of successive calls, and the kernels
/// are compared in the last. A large kernel is compared at a sample of its elements.
KernelCheck check_kernels(const Plan& plan, const CompiledModel& model,
                          const std::vector<std::vector<Array>>& calls, const Tolerance& tolerance);

}  // namespace tilewright
