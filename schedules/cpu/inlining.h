// Which maps to fold into their readers.
#pragma once

#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

/// Inlines each map that would not be computed more often for it. Where it would, but is cheap,
/// such as padding, `choices` decides.
void inline_maps(Schedule& schedule, Choices& choices);

}  // namespace tilewright
