// The loops of a scatter:
//
//   parallel over the free axes, the last cut into one strip for each thread if need be:
//     fill the slice
//     for the updates:
//       for the strip, in vectors: tensor[target] += value
#pragma once

#include <string>

#include "ir/target.h"
#include "schedules/schedule.h"

namespace tilewright {

void build_scatter_nest(Schedule& schedule, const std::string& name, const Target& target);

}  // namespace tilewright
