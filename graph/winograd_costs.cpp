#include "graph/winograd_costs.h"

#include <cmath>
#include <map>

#include "graph/winograd_matrices.h"
#include "ir/prove.h"

namespace tilewright {
namespace {

/// Starting and storing a register tile takes as long as this many steps of its sum.
constexpr double kStepsPerStore = 6;
/// Weights that do not stay in the cache are fetched again for each block of about this many tiles.
constexpr double kTilesPerBlock = 32;
/// The direct sum rounds best and has the smallest weights, so it keeps a near tie.
constexpr double kDirectBonus = 0.95;
/// Larger tiles have four times the rounding error, and must be clearly faster.
constexpr double kAccuratePoints = 49;
constexpr double kRoundingPenalty = 1.25;
/// Sizes that are expected to be this much slower than the best are not worth measuring.
constexpr double kHopeless = 1.35;
/// One size of tile serves all calls, so it is also judged on images with sides this much longer.
constexpr double kLargerImage = 6;
/// The steps in which the sides of an image shrink, in search of where the direct sum wins.
constexpr double kSideStep = 1.25;

double number(const Index& size) { return static_cast<double>(estimate(size)); }

int64_t open_windows(const Convolution& convolution) {
  return std::ranges::count_if(convolution.windows, [](const Convolution::Window& window) {
    return !window.position.extent().is_constant();
  });
}

/// The tiles along a window, for each result at the estimate. A symbolic extent is taken `scale`
/// times as long, and its last tile as half full.
double tiles_per_result(const Convolution::Window& window, int size, double scale) {
  const Index& extent = window.position.extent();
  if (extent.is_constant()) return size > 1 ? number(window.tiles(size)) / number(extent) : 1;
  const double overhang = (size - 1) * number(window.dilation) / 2;
  return (scale + (overhang / number(extent))) / size;
}

/// On one core.
double cycles_with(int size, double scale, const Stage& stage, const Convolution& convolution,
                   const Target& target) {
  const int lanes = target.lanes(stage.tensor.type());
  double tiles = estimated_elements(stage.tensor) / number(convolution.filter.extent());
  double points = 1;
  for (const Convolution::Window& window : convolution.windows) {
    tiles *= tiles_per_result(window, size, scale);
    points *= number(window.points(size));
  }
  const double channels = number(convolution.channel.extent());
  const double filter_vectors = number(ceil_div(convolution.filter.extent(), lanes));
  const double channel_vectors = number(ceil_div(convolution.channel.extent(), lanes));
  const double steps = points * (channels + (size > 1 ? kStepsPerStore : 0));
  const double products = tiles * steps * filter_vectors / target.core.operation_rate;
  const double bytes = points * channels * filter_vectors * target.core.vector_bytes;
  const bool stay = size == 1 || 2 * bytes < static_cast<double>(target.core.l2_bytes);
  const double fetching =
      bytes / target.core.memory_rate * (stay ? 1 : std::max(tiles / kTilesPerBlock, 1.0));
  // Fetching overlaps the products, but not perfectly.
  const double both = std::cbrt(std::pow(products, 3) + std::pow(fetching, 3));
  // A direct sum with few filters takes its vectors along the channels, and loads both factors.
  const double across = tiles * points * channel_vectors * number(convolution.filter.extent());
  if (size == 1)
    return kDirectBonus *
           (convolution.filter.extent().value() < lanes ? std::min(both, across) : both);
  // The larger transforms no longer fit in the registers.
  const double spilling = points > 1.2 * target.core.vector_registers ? 1.4 : 1;
  // With symbolic sizes any tile may hang over the edge, so each is first copied under tests.
  const double input_vectors = channel_vectors * (open_windows(convolution) > 0 ? 3 : 1);
  const double transforms =
      tiles * points * (input_vectors + filter_vectors) * target.core.transform_cycles;
  return (both + (transforms * spilling)) * (points > kAccuratePoints ? kRoundingPenalty : 1);
}

}  // namespace

std::vector<int> winograd_tiles(const Convolution& convolution) {
  std::vector sizes{1, 2, 3, 4, 6};
  std::erase_if(sizes, [&](int size) {
    return size > 1 &&
           std::ranges::any_of(convolution.windows, [&](const Convolution::Window& window) {
             return window.points(size) > WinogradMatrices::kMostPoints ||
                    prove_at_most(window.position.extent(), size * window.dilation);
           });
  });
  return sizes;
}

std::vector<int> rank_winograd_tiles(const std::vector<int>& candidates, const Stage& stage,
                                     const Convolution& convolution, const Target& target) {
  std::multimap<double, int> by_cycles;
  for (const int size : candidates) {
    double cycles = cycles_with(size, kLargerImage, stage, convolution, target);
    // A call with a small image takes the direct sum.
    for (const double scale : {1.0, 2.0}) {
      const double direct = cycles_with(1, scale, stage, convolution, target);
      const double own = cycles_with(size, scale, stage, convolution, target);
      cycles *= open_windows(convolution) > 0 ? std::min(own, direct) : own;
    }
    by_cycles.emplace(std::cbrt(cycles), size);
  }
  std::vector<int> sizes;
  for (const auto& [cycles, size] : by_cycles) {
    if (size == 1 || cycles < kHopeless * by_cycles.begin()->first) sizes.push_back(size);
  }
  return sizes;
}

int64_t most_direct_elements(int size, const Stage& stage, const Convolution& convolution,
                             const Target& target) {
  if (open_windows(convolution) == 0) return 0;
  for (double scale = kLargerImage;; scale /= kSideStep) {
    const double elements =
        estimated_elements(stage.tensor) * std::pow(scale, open_windows(convolution));
    if (elements < number(convolution.filter.extent())) return 0;
    if (cycles_with(1, scale, stage, convolution, target) <
        cycles_with(size, scale, stage, convolution, target))
      return scale == kLargerImage ? 0 : std::llround(elements);
  }
}

}  // namespace tilewright
