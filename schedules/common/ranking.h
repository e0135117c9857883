// Ordering the options of a knob by their estimated cost.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tilewright {

/// The `count` options with the fewest `cycles`, cheapest first. Ties keep their order.
template <typename Option>
std::vector<Option> cheapest(const std::vector<Option>& options, size_t count) {
  std::vector<size_t> order(options.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(options[i].cycles, i); });
  order.resize(std::min(count, order.size()));
  std::vector<Option> ranked;
  ranked.reserve(order.size());
  for (const size_t i : order) ranked.push_back(options[i]);
  return ranked;
}

}  // namespace tilewright
