// The space of CPU schedules for a kernel, derived from its expressions and the target.
#pragma once

#include "schedules/space.h"

namespace tilewright {

/// The point of the space that `choices` selects.
Schedule cpu_schedule(const Program& kernel, const Target& target, Choices& choices);

}  // namespace tilewright
