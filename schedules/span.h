// The values that an index takes while some loops run and the others stand still.
//
// With y running over 4 values and x over 3:
//
//   o * 8 + y + x         base o * 8, 6 values in a row
//   o * 4 + x * 64 + y    base o * 4, 3 runs of 4 that lie 64 apart
//   (o * 4 + y) // 7      base (o * 4) // 7, at most 2 values in a row
#pragma once

#include <optional>
#include <vector>

#include "ir/index.h"

namespace tilewright {

struct Span {
  struct Level {
    int64_t stride = 1;
    Index count;
  };

  Index base;
  /// Outermost first. Counts depend on no loop.
  std::vector<Level> levels;

  static Span whole(const Index& extent) { return {0, {{1, extent}}}; }

  [[nodiscard]] Index count() const;
  /// The value that has this position in the span, and the inverse.
  [[nodiscard]] Index value_at(const Index& position) const;
  [[nodiscard]] Index position_of(const Index& value) const;
};

/// A span that holds every value that any of `indices` takes as the `running` variables go over
/// their extents. None if there is no telling.
std::optional<Span> span_of(const std::vector<Index>& indices, const std::vector<Var>& running);

}  // namespace tilewright
