// The second half of every command: schedules a plan's kernels, compiles them and places their
// tensors.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "driver/options.h"
#include "driver/plan_model.h"

namespace tilewright {

struct BuildSummary {
  Target target;
  bool is_optimized = true;
  size_t kernels = 0;
  size_t distinct_kernels = 0;
  /// Those that got the default schedule.
  size_t kernels_without_record = 0;
  size_t written_kernels = 0;
  int64_t weight_bytes = 0;
  /// At the typical sizes.
  int64_t workspace_bytes = 0;
  /// About tuning records and schedules that were not used.
  std::vector<std::string> warnings;
  /// The files that were read: the model, the tuning records and the weights.
  std::vector<std::filesystem::path> sources = {};
};

enum class ScheduleOrigin : uint8_t { Default, Tuned, Written, Plain };

std::string_view to_string(ScheduleOrigin origin);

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
