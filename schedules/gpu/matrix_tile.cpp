#include "schedules/gpu/matrix_tile.h"

#include <algorithm>
#include <cmath>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/common/ranking.h"

namespace tilewright::gpu {
namespace {

constexpr size_t kTilesOffered = 24;
/// The barrier and the addresses of one step.
constexpr double kStepCycles = 60;
/// The limits for the operands that wait in one thread's registers, and for its accumulators.
constexpr int64_t kMostWaitingBytes = 64;
constexpr int64_t kMostAccumulatorBytes = 256;

const std::vector<MatrixTile> kPlainTiles = {
    {{16, 16}, {8, 8}}, {{16, 16}, {8, 4}}, {{16, 16}, {4, 8}}, {{16, 16}, {4, 4}},
    {{16, 8}, {4, 8}},  {{16, 8}, {4, 4}},  {{8, 16}, {4, 4}},  {{8, 8}, {4, 4}},
    {{32, 4}, {4, 4}},  {{4, 32}, {4, 4}},  {{32, 2}, {2, 4}},  {{2, 32}, {4, 2}}};
const std::vector<MatrixTile> kTensorCoreTiles = {
    {{2, 4}, {4, 4}}, {{2, 2}, {4, 4}}, {{2, 2}, {2, 8}}, {{2, 2}, {2, 4}},
    {{2, 2}, {2, 2}}, {{2, 2}, {1, 4}}, {{4, 1}, {2, 2}}, {{1, 4}, {1, 2}}};

double real(int64_t number) { return static_cast<double>(number); }

double cycles_of(const MatrixTile& tile, const MatrixSizes& sizes, const GpuModel& gpu) {
  const double rows = real(tile.extent_along(0));
  const double columns = real(tile.extent_along(1));
  const double blocks = real(sizes.batch * tile.parts) * std::ceil(real(sizes.sides[0]) / rows) *
                        std::ceil(real(sizes.sides[1]) / columns);
  const double bytes = sizes.element_bytes;
  const double arithmetic =
      rows * columns /
      (tile.instruction != nullptr ? gpu.tensor_core_byte_rate / bytes : gpu.multiply_add_rate);
  // Threads of a warp that read the same address share the read.
  const double rereading = ((rows * real(tile.threads[1])) + (columns * real(tile.threads[0]))) *
                           bytes / gpu.shared_byte_rate / (tile.instruction != nullptr ? 1 : 4);
  const double fetching = (rows + columns) * bytes / gpu.global_byte_rate;
  const double step =
      kStepCycles + real(tile.depth) * (std::max({arithmetic, rereading, fetching}) +
                                        (0.2 * (rereading + fetching)));
  const double steps = real(ceil_div(sizes.depth, tile.depth * tile.parts));
  const double cycles =
      (steps + 1) * std::hypot(std::ceil(blocks / gpu.multiprocessors) * step, gpu.latency);
  const double partial_bytes = 8 * blocks * rows * columns;
  return tile.parts == 1 ? cycles
                         : cycles + gpu.launch_cycles +
                               (partial_bytes / gpu.global_byte_rate / gpu.multiprocessors);
}

bool fits(const MatrixTile& tile, const MatrixSizes& sizes, const GpuModel& gpu) {
  const int64_t step_bytes =
      (tile.extent_along(0) + tile.extent_along(1)) * tile.depth * sizes.element_bytes;
  const int64_t accumulators = tile.extent_along(0) * tile.extent_along(1) / tile.thread_count();
  const int64_t waiting = step_bytes / tile.thread_count();
  const double tiles = real(sizes.batch) * real(ceil_div(sizes.sides[0], tile.extent_along(0))) *
                       real(ceil_div(sizes.sides[1], tile.extent_along(1)));
  const bool may_be_cut = sizes.ignores_zeros && tiles < 2 * gpu.multiprocessors &&
                          sizes.depth >= 4 * tile.depth * tile.parts;
  return 2 * step_bytes <= kMostSharedBytes && waiting <= kMostWaitingBytes &&
         accumulators * std::max(sizes.element_bytes, 4) <= kMostAccumulatorBytes &&
         (tile.parts == 1 || may_be_cut);
}

}  // namespace

int64_t MatrixTile::extent_along(size_t side) const {
  return threads[side] * accumulators[side] *
         (instruction != nullptr ? instruction->sides[side].extent() : 1);
}

int64_t MatrixTile::thread_count() const {
  return threads[0] * threads[1] * (instruction != nullptr ? kWarpThreads : 1);
}

std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes, const GpuModel& gpu) {
  std::vector<MatrixTile> tiles;
  const int64_t least_depth = sizes.instruction != nullptr
                                  ? sizes.instruction->depth
                                  : kWidestAccessBytes / std::max(sizes.element_bytes, 2);
  for (MatrixTile tile : sizes.instruction != nullptr ? kTensorCoreTiles : kPlainTiles) {
    tile.instruction = sizes.instruction;
    for (const int64_t times : {1, 2, 4}) {
      tile.depth = times * least_depth;
      for (tile.parts = 1; tile.parts <= 16; tile.parts *= 2) {
        tile.cycles = cycles_of(tile, sizes, gpu);
        if (fits(tile, sizes, gpu)) tiles.push_back(tile);
      }
    }
  }
  return cheapest(tiles, kTilesOffered);
}

}  // namespace tilewright::gpu
