// The axes of a stage that can be walked as one, such as the rows and columns of an image.
#pragma once

#include "schedules/cpu/workload.h"

namespace tilewright {

/// The root's axes, joined wherever that leaves every access as simple as it was.
std::vector<AxisGroup> joinable_axes(const Schedule& schedule, const ScheduledStage& root);

}  // namespace tilewright
