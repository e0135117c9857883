#include "ir/lanes.h"

#include <bit>

#include "ir/rewrite.h"

namespace tilewright {

std::optional<Load> whole_vector(const Load& element, const Var& lane) {
  const int64_t width = lane.extent().value();
  const Index start = ravel(element.indices, element.buffer.shape()) - lane;
  const int64_t bytes = width * byte_size(element.buffer.type());
  if (width < 2 || !std::has_single_bit(static_cast<uint64_t>(width)) ||
      bytes > kWidestAccessBytes || uses(start, lane) || floor_mod(start, width) != 0)
    return std::nullopt;
  const Substitution first{{lane, 0}};
  return Load{element.buffer, substituter(first)(element.indices)};
}

std::optional<Index> test_without_lane(const Index& index, const Var& lane) {
  if (!uses(index, lane)) return index;
  const Index vectors = floor_div(index, lane.extent());
  return uses(vectors, lane) ? std::nullopt : std::optional(vectors);
}

Expr with_uniform_tests(const Expr& value, const Var& lane) {
  return Rewriter([&](const Expr& part) {
    const auto* test = part.as<NonNegative>();
    const auto uniform = test != nullptr ? test_without_lane(test->index, lane) : std::nullopt;
    return uniform ? non_negative(*uniform) : part;
  })(value);
}

}  // namespace tilewright
