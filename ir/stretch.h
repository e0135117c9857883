// The memory that the lanes of a vectorized loop cover in one access.
#pragma once

#include <optional>

#include "ir/expr.h"

namespace tilewright {

/// All its numbers count elements.
struct Stretch {
  Index start;
  /// Each lane's element, from the start. Lanes may share one, as those of packed numbers do.
  Index within;
  int64_t length;
  /// The most that one aligned access of a GPU's thread can move of it. It divides the length.
  int64_t piece;
};

/// Nothing if the lanes leave gaps, or if no access could move two elements.
std::optional<Stretch> stretch_of(const Index& offset, DType type, const Var& lane);

}  // namespace tilewright
