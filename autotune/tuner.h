// Searching by measurement: for the schedule of each kernel, and for the kernels to have.
#pragma once

#include <vector>

#include "autotune/database.h"
#include "autotune/plans.h"
#include "autotune/tune_options.h"

namespace tilewright {

/// Spends the time where most can be gained, and records what wins. It goes on from the records
/// that are there. Each plan says which of its kernels are fixed, so `options.fixed` is not used.
TuneStatus tune_plans(const tuning::Plans& plans, Database& database, const TuneOptions& options);

/// The same for a model whose kernels are settled.
std::vector<TunedKernel> tune_kernels(const std::vector<Program>& kernels, Database& database,
                                      const TuneOptions& options);

}  // namespace tilewright
