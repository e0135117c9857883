// The key under which compiled code may be cached.
#pragma once

#include <string>

#include "driver/compile/options.h"

namespace tilewright {

/// A hash of all that decides the code, its messages and its warnings: the compiler, the target,
/// the flags, the records, and the model in `options.definition`, with its weights and schedules.
std::string fingerprint(const ModelOptions& options, const Target& target);

}  // namespace tilewright
