// Plans a model around its user schedules. Each of them makes one kernel, and schedules it.
//
// The stages of such a kernel are row-major unless a `layout` step says otherwise. That step may
// also name the kernel's result, which its readers then find in that layout.
#pragma once

#include <vector>

#include "driver/compile/plan_model.h"
#include "schedules/user_schedule.h"

namespace tilewright {

/// Makes `options` keep the kernels of `schedules`. `program` is the graph's, after `name_stages`.
/// Here and below, a step that cannot be honoured is a UserError that shows its place.
void reserve_user_kernels(const std::vector<UserSchedule>& schedules, const Program& program,
                          PassOptions& options);

/// Schedules those kernels, in a plan that was made with such options.
void schedule_user_kernels(const std::vector<UserSchedule>& schedules, ModelPlan& plan,
                           const Target& target);

}  // namespace tilewright
