// The space of schedules for a kernel, derived from its expressions and the target.
#pragma once

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

/// The point of the target's space that `choices` selects.
Schedule choose_schedule(const Program& kernel, const Target& target, Choices& choices);

/// The space's own best guess.
Schedule default_schedule(const Program& kernel, const Target& target);

}  // namespace tilewright
