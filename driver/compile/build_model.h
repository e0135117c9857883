// The second half of every command: schedules a plan's kernels, compiles them and places their
// tensors.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "driver/compile/build_summary.h"
#include "driver/compile/options.h"
#include "driver/compile/plan_model.h"
#include "driver/compile/schedule_kernels.h"

namespace tilewright {

struct Build {
  /// Call i runs the plan's kernel i.
  CompiledModel model;
  BuildSummary summary;
  /// For each of `model.kernels`.
  std::vector<KernelSchedules> schedules;
};

/// The kernels' symbols start with `name`, a C identifier.
Build build_model(const ModelPlan& plan, const Target& target, const ModelOptions& options,
                  const std::string& name = "model");

}  // namespace tilewright
