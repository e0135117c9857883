#include "ir/interval.h"

#include <algorithm>

#include "ir/error.h"

namespace tilewright {
namespace {

constexpr int64_t kInfinity = Interval::kInfinity;

[[noreturn]] void overflow(int64_t a, char sign, int64_t b) {
  throw OverflowError(fmt::format(
      "a size or index overflows 64 bits ({} {} {}); check the shapes and attributes", a, sign, b));
}

int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? -kInfinity : kInfinity;
  return std::max(sum, -kInfinity);
}

int64_t saturating_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) != (b < 0) ? -kInfinity : kInfinity;
  return std::max(product, -kInfinity);
}

}  // namespace

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow(a, '+', b);
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow(a, '*', b);
  return product;
}

int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return static_cast<int64_t>(-static_cast<uint64_t>(a));
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t floor_mod(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return 0;
  const int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval operator+(Interval a, Interval b) {
  return {std::min(a.low, b.low) <= -kInfinity ? -kInfinity : saturating_add(a.low, b.low),
          std::max(a.high, b.high) == kInfinity ? kInfinity : saturating_add(a.high, b.high)};
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({saturating_mul(a.low, b.low), saturating_mul(a.low, b.high),
                   saturating_mul(a.high, b.low), saturating_mul(a.high, b.high)});
  return {low, high};
}

Interval floor_div(Interval a, Interval b) {
  if (b.low < 0) {
    const int64_t reach = std::max(a.high, saturating_mul(a.low, -1));
    return {-reach, reach};
  }
  const int64_t least = std::max<int64_t>(b.low, 1);
  const int64_t most = std::max<int64_t>(b.high, 1);
  Interval result;
  if (a.low > -kInfinity) result.low = floor_div(a.low, a.low < 0 ? least : most);
  if (a.high < kInfinity) result.high = floor_div(a.high, a.high < 0 ? most : least);
  if (b.low == 0) return {std::min<int64_t>(result.low, 0), std::max<int64_t>(result.high, 0)};
  return result;
}

Interval floor_mod(Interval a, Interval b) {
  Interval result{b.low <= -kInfinity ? -kInfinity : std::min<int64_t>(b.low, -1) + 1,
                  b.high == kInfinity ? kInfinity : std::max<int64_t>(b.high, 1) - 1};
  if (a.low >= 0 && b.low >= 0) result.high = std::min(result.high, a.high);
  return result;
}

}  // namespace tilewright
