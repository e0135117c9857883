#include "schedules/gpu/matrix_tile.h"

#include <algorithm>
#include <cmath>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/common/ranking.h"

namespace tilewright::gpu {
namespace {

using Sides = std::array<MatrixTile::Side, 2>;

constexpr size_t kTilesOffered = 24;
/// The barrier and the addresses of one step, and those of each access to global memory.
constexpr double kStepCycles = 40;
constexpr double kAccessCycles = 2;
/// The limits for the operands that wait in one thread's registers, and for its accumulators.
constexpr int64_t kMostWaitingBytes = 96;
constexpr int64_t kMostAccumulatorBytes = 256;
constexpr int64_t kRegisters = 1 << 16;
/// What a thread needs of them beside its accumulators.
constexpr int64_t kOtherRegisters = 72;
/// A multiprocessor has four schedulers, and each wants two warps to choose from.
constexpr double kSchedulers = 4;
constexpr double kLoneWarpSpeed = 0.7;

const std::vector<Sides> kPlainTiles = {
    {{{4, 4, 8}, {2, 8, 8}}}, {{{2, 4, 8}, {2, 8, 8}}}, {{{4, 4, 8}, {1, 8, 8}}},
    {{{4, 4, 8}, {2, 8, 4}}}, {{{2, 4, 8}, {2, 8, 4}}}, {{{4, 4, 4}, {2, 8, 4}}},
    {{{4, 4, 8}, {1, 8, 4}}}, {{{2, 4, 4}, {2, 8, 4}}}, {{{4, 4, 4}, {1, 8, 4}}},
    {{{4, 4, 2}, {1, 8, 4}}}, {{{2, 4, 2}, {2, 8, 4}}}, {{{1, 4, 1}, {4, 8, 4}}},
    {{{4, 8, 4}, {1, 4, 4}}}, {{{4, 8, 2}, {1, 4, 4}}}, {{{4, 8, 4}, {1, 4, 1}}}};
const std::vector<Sides> kTensorCoreTiles = {
    {{{2, 8, 8}, {4, 4, 16}}}, {{{4, 8, 8}, {2, 4, 16}}}, {{{2, 8, 8}, {2, 4, 16}}},
    {{{2, 8, 8}, {4, 4, 8}}},  {{{2, 8, 8}, {2, 4, 8}}},  {{{2, 8, 4}, {2, 4, 16}}},
    {{{2, 8, 4}, {2, 4, 8}}},  {{{2, 8, 4}, {2, 4, 4}}},  {{{2, 8, 2}, {2, 4, 8}}},
    {{{2, 8, 2}, {2, 4, 4}}},  {{{4, 8, 4}, {1, 4, 8}}},  {{{4, 8, 4}, {1, 4, 4}}},
    {{{1, 8, 2}, {4, 4, 4}}}};

double real(int64_t number) { return static_cast<double>(number); }

class TileModel {
 public:
  TileModel(const MatrixTile& tile, const MatrixSizes& sizes, const GpuModel& gpu)
      : tile_(tile),
        sizes_(sizes),
        gpu_(gpu),
        steps_(ceil_div(sizes.depth, tile.depth * tile.parts)),
        tiles_(real(sizes.batch) * real(ceil_div(sizes.sides[0], tile.sides[0].extent())) *
               real(ceil_div(sizes.sides[1], tile.sides[1].extent()))) {}

  /// Three hide the wait for global memory. More are better, until they keep a second block out.
  [[nodiscard]] std::vector<int64_t> rank_buffers() const {
    std::vector<int64_t> options;
    const int64_t fewest = std::clamp<int64_t>(steps_, 2, 3);
    for (int64_t count = std::clamp<int64_t>(steps_, fewest, 5); count >= fewest; --count) {
      if (shared_bytes(count) <= gpu_.block_shared_bytes) options.push_back(count);
    }
    std::ranges::rotate(options, std::ranges::find_if(options, [&](int64_t count) {
                          return resident_blocks(count) >= std::min(resident_blocks(fewest), 3.0);
                        }));
    return options;
  }

  [[nodiscard]] bool fits() const {
    int64_t waiting = 0;
    for (size_t side = 0; side < 2; ++side) {
      const Fetch& fetch = sizes_.fetches[side];
      if (!fetch.is_async)
        waiting += accesses(side) * std::max<int64_t>(fetch.width * sizes_.element_bytes, 4);
    }
    // Tensor cores need few registers for their operands, and leave room for twice the sums.
    const int64_t room =
        (tile_.instruction != nullptr && waiting == 0 ? 2 : 1) * kMostAccumulatorBytes;
    const bool may_be_cut =
        sizes_.ignores_zeros && tiles_ < real(2 * gpu_.multiprocessors) && steps_ >= 3;
    if (sizes_.is_image && sizes_.element_bytes < 4 && tile_.area() * 4 > gpu_.block_shared_bytes)
      return false;
    return !tile_.buffers.empty() && waiting <= kMostWaitingBytes * tile_.thread_count() &&
           accumulator_bytes() <= room && (tile_.parts == 1 || may_be_cut);
  }

  [[nodiscard]] double cycles() const {
    const double blocks = tiles_ * real(tile_.parts);
    const double turns = std::ceil(blocks / real(gpu_.multiprocessors));
    const double together = std::min(turns, resident_blocks(tile_.buffers.front()));
    const double warps = together * real(tile_.thread_count() / kWarpThreads);
    const double speed =
        std::min(kLoneWarpSpeed + ((1 - kLoneWarpSpeed) * (warps / kSchedulers - 1)), 1.0);
    const bool is_async = sizes_.fetches[0].is_async && sizes_.fetches[1].is_async;
    const double wait = gpu_.latency / real(is_async ? tile_.buffers.front() - 1 : 1);
    const double step = std::max(together * step_cycles() / speed, wait);
    const double storing = real(tile_.area()) * 4 / gpu_.global_byte_rate;
    const double cycles =
        (turns / together * (2 * gpu_.latency + real(steps_) * step)) + (turns * storing);
    return tile_.parts == 1
               ? cycles
               : cycles + gpu_.launch_cycles + (blocks * storing / real(gpu_.multiprocessors));
  }

 private:
  [[nodiscard]] int64_t accumulator_bytes() const {
    return tile_.sides[0].elements * tile_.sides[1].elements * std::max(sizes_.element_bytes, 4);
  }

  /// Of the whole block, in one step.
  [[nodiscard]] int64_t accesses(size_t side) const {
    return tile_.sides[side].extent() * tile_.depth / sizes_.fetches[side].width;
  }

  [[nodiscard]] int64_t shared_bytes(int64_t buffers) const {
    int64_t rows = 0;
    for (size_t side = 0; side < 2; ++side)
      rows += tile_.sides[side].extent() * (sizes_.fetches[side].is_async ? buffers : 2);
    return rows * tile_.depth * sizes_.element_bytes;
  }

  [[nodiscard]] double resident_blocks(int64_t buffers) const {
    constexpr int64_t kReservedBytes = 1024;
    const int64_t registers = tile_.thread_count() * ((accumulator_bytes() / 4) + kOtherRegisters);
    return real(
        std::max<int64_t>(std::min(kRegisters / registers,
                                   gpu_.shared_bytes / (shared_bytes(buffers) + kReservedBytes)),
                          1));
  }

  /// For one block that has the multiprocessor's full speed.
  [[nodiscard]] double step_cycles() const {
    const auto& [rows, columns] = tile_.sides;
    const double bytes = sizes_.element_bytes;
    const bool has_tensor_cores = tile_.instruction != nullptr;
    const double arithmetic =
        real(tile_.area()) /
        (has_tensor_cores ? gpu_.tensor_core_byte_rate / bytes : gpu_.multiply_add_rate);
    // Without them each thread reads its own operands, at twice the rate as neighbours share some.
    const double read_elements =
        has_tensor_cores ? real((rows.extent() * columns.warps) + (columns.extent() * rows.warps))
                         : real(tile_.thread_count() * (rows.elements + columns.elements)) / 2;
    const double fetched = real(rows.extent() + columns.extent()) * bytes;
    const double rereading = ((read_elements * bytes) + fetched) / gpu_.shared_byte_rate;
    const double fetching = fetched / gpu_.global_byte_rate;
    const double longest = std::max({arithmetic, rereading, fetching});
    return kStepCycles + (kAccessCycles * real(accesses(0) + accesses(1)) / kWarpThreads) +
           (real(tile_.depth) * (longest + 0.15 * (arithmetic + rereading + fetching - longest)));
  }

  const MatrixTile& tile_;
  const MatrixSizes& sizes_;
  const GpuModel& gpu_;
  int64_t steps_;
  double tiles_;
};

}  // namespace

int64_t MatrixTile::thread_count() const { return sides[0].warps * sides[1].warps * kWarpThreads; }

std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes, const GpuModel& gpu) {
  constexpr int64_t kSectorBytes = 32;
  const int64_t least_depth =
      kSectorBytes / std::max(sizes.element_bytes, sizes.instruction != nullptr ? 1 : 2);
  std::vector<MatrixTile> tiles;
  for (const Sides& sides : sizes.instruction != nullptr ? kTensorCoreTiles : kPlainTiles) {
    for (const int64_t times : {1, 2, 4}) {
      for (const int64_t parts : {1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 18, 24}) {
        MatrixTile tile{sides, sizes.instruction, times * least_depth, parts};
        const TileModel model(tile, sizes, gpu);
        tile.buffers = model.rank_buffers();
        if (!model.fits()) continue;
        tile.cycles = model.cycles();
        tiles.push_back(tile);
      }
    }
  }
  return cheapest(tiles, kTilesOffered);
}

}  // namespace tilewright::gpu
