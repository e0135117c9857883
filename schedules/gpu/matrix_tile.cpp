#include "schedules/gpu/matrix_tile.h"

#include <algorithm>
#include <cmath>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/cpu/ranking.h"
#include "schedules/tensor_core.h"

namespace tilewright::gpu {
namespace {

constexpr size_t kTilesOffered = 24;
constexpr double kMultiprocessors = 108;
// What one of them does in a cycle.
constexpr double kMultiplyAdds = 64;
constexpr double kTensorCoreBytesPerCycle = 2048;
constexpr double kSharedBytes = 128;
constexpr double kGlobalBytes = 24;
/// From asking for a step's operands to having them.
constexpr double kLatency = 500;
/// The barrier and the addresses of one step.
constexpr double kStepCycles = 60;
constexpr double kLaunchCycles = 4000;
/// Of the operands that wait in one thread's registers, and of its totals.
constexpr int64_t kMostWaitingBytes = 64;
constexpr int64_t kMostTotalBytes = 256;

const std::vector<MatrixTile> kPlainTiles = {
    {{16, 16}, {8, 8}}, {{16, 16}, {8, 4}}, {{16, 16}, {4, 8}}, {{16, 16}, {4, 4}},
    {{16, 8}, {4, 8}},  {{16, 8}, {4, 4}},  {{8, 16}, {4, 4}},  {{8, 8}, {4, 4}},
    {{32, 4}, {4, 4}},  {{4, 32}, {4, 4}},  {{32, 2}, {2, 4}},  {{2, 32}, {4, 2}}};
const std::vector<MatrixTile> kTensorCoreTiles = {
    {{2, 4}, {4, 4}, true}, {{2, 2}, {4, 4}, true}, {{2, 2}, {2, 8}, true}, {{2, 2}, {2, 4}, true},
    {{2, 2}, {2, 2}, true}, {{2, 2}, {1, 4}, true}, {{4, 1}, {2, 2}, true}, {{1, 4}, {1, 2}, true}};

double real(int64_t number) { return static_cast<double>(number); }

double cycles_of(const MatrixTile& tile, const MatrixSizes& sizes) {
  const double rows = real(tile.extent_along(0));
  const double columns = real(tile.extent_along(1));
  const double blocks = real(sizes.batch * tile.parts) * std::ceil(real(sizes.sides[0]) / rows) *
                        std::ceil(real(sizes.sides[1]) / columns);
  const double bytes = sizes.element_bytes;
  const double arithmetic =
      rows * columns / (tile.uses_tensor_cores ? kTensorCoreBytesPerCycle / bytes : kMultiplyAdds);
  // Threads of a warp that read the same address share the read.
  const double rereading = ((rows * real(tile.threads[1])) + (columns * real(tile.threads[0]))) *
                           bytes / kSharedBytes / (tile.uses_tensor_cores ? 1 : 4);
  const double fetching = (rows + columns) * bytes / kGlobalBytes;
  const double step =
      kStepCycles + real(tile.depth) * (std::max({arithmetic, rereading, fetching}) +
                                        (0.2 * (rereading + fetching)));
  const double steps = real(ceil_div(sizes.depth, tile.depth * tile.parts));
  const double cycles =
      (steps + 1) * std::hypot(std::ceil(blocks / kMultiprocessors) * step, kLatency);
  const double partial_bytes = 8 * blocks * rows * columns;
  return tile.parts == 1
             ? cycles
             : cycles + kLaunchCycles + (partial_bytes / kGlobalBytes / kMultiprocessors);
}

bool fits(const MatrixTile& tile, const MatrixSizes& sizes) {
  const int64_t step_bytes =
      (tile.extent_along(0) + tile.extent_along(1)) * tile.depth * sizes.element_bytes;
  const int64_t totals = tile.extent_along(0) * tile.extent_along(1) / tile.thread_count();
  const int64_t waiting = step_bytes / tile.thread_count();
  const double tiles = real(sizes.batch) * real(ceil_div(sizes.sides[0], tile.extent_along(0))) *
                       real(ceil_div(sizes.sides[1], tile.extent_along(1)));
  const bool may_be_cut = sizes.ignores_zeros && tiles < 2 * kMultiprocessors &&
                          sizes.depth >= 4 * tile.depth * tile.parts;
  return 2 * step_bytes <= kMostSharedBytes && waiting <= kMostWaitingBytes &&
         totals * std::max(sizes.element_bytes, 4) <= kMostTotalBytes &&
         (tile.parts == 1 || may_be_cut);
}

}  // namespace

int64_t MatrixTile::extent_along(size_t side) const {
  return threads[side] * totals[side] * (uses_tensor_cores ? 16 >> side : 1);
}

int64_t MatrixTile::thread_count() const {
  return threads[0] * threads[1] * (uses_tensor_cores ? kWarpThreads : 1);
}

std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes) {
  std::vector<MatrixTile> tiles;
  const int64_t least_bytes = sizes.has_tensor_cores ? kTensorCoreBytes : kWidestAccessBytes;
  for (MatrixTile tile : sizes.has_tensor_cores ? kTensorCoreTiles : kPlainTiles) {
    for (const int64_t times : {1, 2, 4}) {
      tile.depth = times * least_bytes / std::max(sizes.element_bytes, 2);
      for (tile.parts = 1; tile.parts <= 16; tile.parts *= 2) {
        tile.cycles = cycles_of(tile, sizes);
        if (fits(tile, sizes)) tiles.push_back(tile);
      }
    }
  }
  return cheapest(tiles, kTilesOffered);
}

}  // namespace tilewright::gpu
