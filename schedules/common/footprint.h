// How much memory a loop touches, and how much of that a cache must fetch.
#pragma once

#include <functional>
#include <vector>

#include "ir/buffer.h"

namespace tilewright {

/// How many neighbouring values a variable takes: 1 if it stands still.
using TripsOf = std::function<double(const Var&)>;

/// The box around the elements that `indices` reach, in bytes, at the estimated sizes.
double bytes_touched(const Buffer& buffer, const std::vector<Index>& indices, const TripsOf& steps);

/// A loop of one thread, with all that it touches.
struct LoopLevel {
  double trips;
  double bytes;
};

/// The bytes that a cache takes in during a nest, whose levels are given innermost first. A loop
/// loads its data once if one iteration fits in the cache, and else once per iteration.
double cache_traffic(const std::vector<LoopLevel>& levels, int64_t cache_bytes);

}  // namespace tilewright
