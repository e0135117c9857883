// Searching by measurement: for the schedule of each kernel, and for the kernels to have.
#pragma once

#include <vector>

#include "autotune/database/database.h"
#include "autotune/space/plans.h"
#include "autotune/tune_options.h"

namespace tilewright {

/// Spends the time where most can be gained, and records what wins. It goes on from the records
/// that are there.
TuneStatus tune_plans(const tuning::Plans& plans, Database& database, const TuneOptions& options);

}  // namespace tilewright
