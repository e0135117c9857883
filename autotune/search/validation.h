// The final validation, which times the whole model, tuned against untuned.
//
// Each win was a little lucky, and the luck adds up. So the gain that is reported comes from a
// measurement of its own, which also brings back any default, of a kernel or of a region, that is
// faster.
#pragma once

#include "autotune/search/plan_search.h"

namespace tilewright::tuning {

/// The seconds that the final validation should have.
double validation_seconds(const PlanInstance& instance);

/// Ends before the moment `until`. Leaves the model's times in the session's status.
void validate(Session& session, PlanSearch& plan, double until);

}  // namespace tilewright::tuning
