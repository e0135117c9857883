// Re-measures each kernel's most promising trial, and decides whether it takes over from its best
// schedule.
//
// A schedule decides which core holds which part of its result, and so can pass a cost on to the
// next kernel. That kernel therefore keeps its schedule meanwhile, and what it loses is counted.
#pragma once

#include "autotune/tasks/session.h"

namespace tilewright::tuning {

/// Ends before the moment `until`, and records the winners. Returns false if no kernel has a
/// challenger.
bool remeasure(Session& session, PlanInstance& instance, double until);

}  // namespace tilewright::tuning
