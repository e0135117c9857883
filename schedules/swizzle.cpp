#include "schedules/swizzle.h"

#include <algorithm>
#include <numeric>

#include "ir/lanes.h"

namespace tilewright {

bool can_swizzle(DType type, const Shape& stored) {
  return stored.size() >= 2 && stored.back().is_constant() &&
         stored.back().value() % run_length(type) == 0;
}

Index swizzled_column(const Buffer& buffer, const Index& row, const Index& column) {
  constexpr int64_t kRunsInLine = 8;
  const int64_t length = run_length(buffer.type());
  const int64_t ring = std::gcd(buffer.shape().back().value() / length, kRunsInLine);
  if (ring == 1) return column;
  const int64_t pairs = ring / 2;
  const Index line = floor_div(row, kRunsInLine / ring);
  const Index half = floor_div(line, pairs);
  const Index run = floor_div(column, length);
  const Index lap = floor_div(run, kRunsInLine) * (ring / kRunsInLine);
  const Index place = (floor_div(run, ring) * ring) +
                      (2 * floor_mod(floor_div(run, 2) + line + floor_mod(half, 2), pairs)) +
                      floor_mod(run + line + lap, 2);
  return (place * length) + floor_mod(column, length);
}

}  // namespace tilewright
