// The values of a model's symbolic sizes that it is tuned and timed for.
#pragma once

#include <vector>

#include "driver/compile/build_summary.h"
#include "driver/compile/plan_model.h"

namespace tilewright {

/// What `ModelPlan::samples` holds.
std::vector<SizeValues> find_samples(const Plan& plan, const ImportOptions& options);

/// Every size that the inputs give, with its value in `sample`, or else its estimate.
std::vector<NamedSize> name_sizes(const Plan& plan, const SizeValues& sample);

/// The same plan with other estimates, to measure and to count. It has no fallbacks, so it is not
/// one to build.
ModelPlan at_sample(ModelPlan plan, const SizeValues& sample);

}  // namespace tilewright
