// Integer arithmetic for the index algebra: checked on values, saturating on ranges.
#pragma once

#include <cstdint>
#include <limits>

namespace tilewright {

/// These throw OverflowError.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

/// Division rounds toward minus infinity. A zero divisor gives 0.
int64_t floor_div(int64_t a, int64_t b);
int64_t floor_mod(int64_t a, int64_t b);
inline int64_t ceil_div(int64_t a, int64_t b) { return -floor_div(-a, b); }
inline int64_t round_up(int64_t a, int64_t b) { return checked_mul(ceil_div(a, b), b); }

/// The integers from `low` to `high`, both included. An end at kInfinity is open.
struct Interval {
  static constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();

  int64_t low = -kInfinity;
  int64_t high = kInfinity;

  [[nodiscard]] bool is_bounded() const { return low > -kInfinity && high < kInfinity; }
  [[nodiscard]] bool holds(Interval part) const { return low <= part.low && part.high <= high; }
  [[nodiscard]] bool is_point() const { return low == high && is_bounded(); }
};

/// The smallest interval that holds both.
Interval hull(Interval a, Interval b);
Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval floor_div(Interval a, Interval b);
Interval floor_mod(Interval a, Interval b);

}  // namespace tilewright
