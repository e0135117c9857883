// The space of GPU schedules. From the last stage back, each one that has no place yet becomes a
// launch, and takes into it the stages before it that it can compute without repeating work.
#pragma once

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

Schedule gpu_schedule(const Program& kernel, const Target& target, Choices& choices);

}  // namespace tilewright
