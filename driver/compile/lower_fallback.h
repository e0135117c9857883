// Joins a kernel and its fallback into one function:
//
//   the kernel
//   the test
//   if the test found anything: the exact program, where the test's mask wants it
//
// Where the exact program would compute about everything anyway, the test comes first, and that
// program runs in place of the kernel. So it does, with no test, at sizes where it is faster.
#pragma once

#include "graph/fallbacks.h"
#include "ir/target.h"
#include "schedules/lower.h"

namespace tilewright {

/// The fallback gets default schedules. What it reads becomes further inputs, after the kernel's.
Lowered with_fallback(Lowered kernel, const Fallback& fallback, const Target& target);

}  // namespace tilewright
