// The space of schedules for a kernel, derived from its expressions and the target.
#pragma once

#include <functional>
#include <string>

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

/// The point of the target's space that `choices` selects.
Schedule choose_schedule(const Program& kernel, const Target& target, Choices& choices);

/// The space's own best guess, which is known to lower; see `schedule_or_plain`.
Schedule default_schedule(const Program& kernel, const Target& target,
                          std::string* warning = nullptr);

/// What `make` returns, unless one of its steps is refused. That is a bug of ours, but must not
/// stop a valid model, so the kernel then gets a plain schedule, and `warning` says so.
///
/// The tests set the environment variable TILEWRIGHT_STRICT, which makes it an internal error.
Schedule schedule_or_plain(const Program& kernel, const Target& target,
                           const std::function<Schedule()>& make, std::string* warning = nullptr);

}  // namespace tilewright
