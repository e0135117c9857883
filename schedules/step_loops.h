// The loops that a scan's steps have been split into.
#pragma once

#include <string>
#include <vector>

#include "schedules/schedule.h"

namespace tilewright {

/// Outermost first, which is the order that they must keep. Empty for any other stage.
std::vector<std::string> step_loops(const ScheduledStage& stage);

}  // namespace tilewright
