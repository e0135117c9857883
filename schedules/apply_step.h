// The work of `Schedule::apply`.
#pragma once

#include "schedules/schedule.h"

namespace tilewright {

/// Carries out the last of the schedule's steps, or throws a UserError and changes nothing.
void apply_step(Schedule& schedule, const Step& step);

}  // namespace tilewright
