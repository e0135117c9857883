#include "graph/narrow/level_ranges.h"

#include <algorithm>

namespace tilewright {

Interval level_range(DType type, const Constant* known) {
  if (known == nullptr) return {Scalar::lowest(type).integer(), Scalar::highest(type).integer()};
  const Array& bytes = known->data;
  const auto range = [&]<typename Byte>(const Byte* first) {
    Byte low = 0;
    Byte high = 0;
    if (bytes.size() > 0) low = high = *first;
    for (const Byte level : std::span(first, bytes.size())) {
      low = std::min(low, level);
      high = std::max(high, level);
    }
    return Interval{low, high};
  };
  return is_signed(bytes.type()) ? range(reinterpret_cast<const int8_t*>(bytes.data()))
                                 : range(reinterpret_cast<const uint8_t*>(bytes.data()));
}

bool are_small(const Interval& first, const Interval& second) {
  const auto magnitude = [](const Interval& levels) { return std::max(-levels.low, levels.high); };
  return 2 * magnitude(first) * magnitude(second) <= INT16_MAX;
}

}  // namespace tilewright
