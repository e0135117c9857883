// The loops of a scatter, a scan or a sort, each of which works through something in order:
//
//   parallel over the free axes, the last cut into one strip for each thread if need be:
//     for the updates or the steps:
//       for the strip, in vectors: one element
//
// A scan that steps along its rows takes a vector of rows instead, and unrolls as many steps, so
// that it reads and writes square tiles.
#pragma once

#include <string>

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

void build_serial_nest(Schedule& schedule, const std::string& name, const Target& target,
                       Choices& choices);

}  // namespace tilewright
