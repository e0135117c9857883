// The second half of every command: schedules a plan's kernels, compiles them and places their
// tensors.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "driver/compile/build_summary.h"
#include "driver/compile/options.h"
#include "driver/compile/plan_model.h"

namespace tilewright {

struct Build {
  /// Call i runs the plan's kernel i.
  CompiledModel model;
  BuildSummary summary;
  /// The schedule of each of `model.kernels`, in the terms of the first kernel that calls it.
  std::vector<Schedule> schedules;
  std::vector<ScheduleOrigin> origins = {};
};

/// The kernels' symbols start with `name`, a C identifier.
Build build_model(const ModelPlan& plan, const Target& target, const ModelOptions& options,
                  const std::string& name = "model");

}  // namespace tilewright
