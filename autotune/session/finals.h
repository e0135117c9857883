// Decides whether a kernel's most promising trial takes over from its best schedule.
//
// A schedule decides which core holds which part of its result, and so can pass a cost on to the
// next kernel. In a final, that kernel therefore stays as it is, and what it loses is counted.
#pragma once

#include "autotune/session/session.h"

namespace tilewright::tuning {

/// Ends before the moment `until`, and records the winners. False if no kernel has a finalist.
bool run_finals(Session& session, Course& course, double until);

}  // namespace tilewright::tuning
