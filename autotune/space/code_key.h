// Recognising schedules that lower to the same code.
#pragma once

#include <cstdint>

#include "ir/stmt.h"

namespace tilewright::tuning {

/// A hash of the loops, with no name in it. It is the same in every process.
uint64_t code_key(const Function& function);

}  // namespace tilewright::tuning
