// The scratch memory that each allocation takes, at the sizes of the call.
#pragma once

#include <unordered_map>

#include "ir/stmt.h"

namespace tilewright {

/// In bytes, rounded up to `alignment`. It is 0 where a test of the sizes leads away from the
/// allocation, so a kernel's variant for one row costs nothing in a call with many.
std::unordered_map<Buffer, Index> allocation_sizes(const Stmt& body, int64_t alignment);

}  // namespace tilewright
