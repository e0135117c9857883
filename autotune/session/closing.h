// The race that ends a session: the whole model, tuned against untuned.
//
// Each win was a little lucky, and the luck adds up. So the gain that is reported comes from a race
// of its own, which also brings back any default, of a kernel or of a region, that is faster.
#pragma once

#include "autotune/session/plan_search.h"

namespace tilewright::tuning {

/// The seconds that a closing race should have.
double closing_seconds(const Course& course);

/// Ends before the moment `until`. Leaves the model's times in the session's status.
void close_session(Session& session, PlanSearch& plan, double until);

}  // namespace tilewright::tuning
