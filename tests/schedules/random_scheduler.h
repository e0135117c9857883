// Schedules of random steps.
#pragma once

#include "tests/schedules/samples.h"

namespace tilewright {

/// Tries steps of all the kinds that `target` has, and keeps those that are accepted.
Schedule random_schedule(const Program& program, const Target& target, Dice& dice);

}  // namespace tilewright
