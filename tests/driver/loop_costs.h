// The operations and the memory of lowered loops at given sizes, found without running them.
#pragma once

#include <cstdint>

#include "ir/stmt.h"

namespace tilewright {

struct LoopCosts {
  /// Loads, stores and arithmetic, with each lane of a vector counted.
  double operations = 0;
  /// The most that one thread has allocated at once.
  double bytes = 0;
};

/// It follows seeded random paths, with one iteration of each loop standing for all. That is exact
/// for a nest without guards. A guard that data decides counts as true.
LoopCosts loop_costs(const Stmt& body, const SizeValues& sizes, uint64_t seed);

}  // namespace tilewright
