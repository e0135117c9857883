// What the machine can do at best, as a yardstick.
#pragma once

namespace tilewright {

/// Single-precision operations per second, from independent multiply-adds on registers.
double measure_fma_peak(int threads);

}  // namespace tilewright
