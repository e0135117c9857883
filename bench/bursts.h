// Timing a runner without disturbance from the one before it.
#pragma once

#include <functional>

#include "autotune/measure/statistics.h"

namespace tilewright {

using tuning::median;

/// Waits until the process's other threads have stopped spinning, warms up, and returns the median
/// seconds of a few runs.
double time_burst(const std::function<void()>& run);

}  // namespace tilewright
