// Which maps to fold into their readers.
#pragma once

#include <set>
#include <string>

#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

/// Inlines each map that would not be computed more often for it. Where it would, but is cheap,
/// such as padding, `choices` decides. Those named in `stored` stay. Where copies are dear, the
/// first option is always to inline.
void inline_maps(Schedule& schedule, Choices& choices, const std::set<std::string>& stored = {},
                 bool are_copies_dear = false);

}  // namespace tilewright
