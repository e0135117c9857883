// Random chains of maps, stencils, reductions, contractions, selects and gathers.
#pragma once

#include "tests/schedules/samples.h"

namespace tilewright {

/// Floats hold small whole numbers until the last stages, so the order of a sum cannot change what
/// a comparison or an argmin decides.
Sample random_program(Dice& dice);

}  // namespace tilewright
