// Plans a model around its written schedules. Each of them makes one kernel, and schedules it.
//
// The stages of such a kernel are row-major unless a `layout` step says otherwise. That step may
// also name the kernel's result, which its readers then find in that layout.
#pragma once

#include <vector>

#include "driver/plan_model.h"
#include "schedules/written_schedule.h"

namespace tilewright {

/// Run `name_stages` first. A step that cannot be honoured is a UserError that shows its place.
ModelPlan plan_written_kernels(Graph graph, const std::vector<WrittenSchedule>& schedules,
                               PlanOptions options);

}  // namespace tilewright
