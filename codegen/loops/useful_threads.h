// How many threads a parallel loop is worth, at the sizes of the call.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// An index that is at least 1, and uses only sizes. It comes from a count of the operations in the
/// loop's first iteration. Where that is a number, the schedule has found that two threads pay.
Index useful_threads(const For& loop);

}  // namespace tilewright
