#include "schedules/cpu/winograd_blocks.h"

#include <cmath>

#include "schedules/common/ranking.h"
#include "schedules/cpu/blocking.h"

namespace tilewright {
namespace {

constexpr size_t kBlocksOffered = 16;
constexpr int64_t kMostTiles = 256;
/// Starting a register tile and storing it.
constexpr double kRegisterTileCycles = 40;

double real(int64_t number) { return static_cast<double>(number); }

class BlockModel {
 public:
  BlockModel(const ProductSizes& sizes, int64_t vectors, const Target& target)
      : sizes_(sizes),
        vectors_(vectors),
        target_(target),
        panels_(ceil_div(sizes.filters, sizes.lanes * vectors)),
        most_rows_(std::max<int64_t>(((target.core.vector_registers - 1) / vectors) - 1, 1)) {}

  [[nodiscard]] std::vector<TileBlock> rank() const {
    std::vector<TileBlock> blocks;
    for (const int64_t tiles : tile_counts()) {
      std::vector<int64_t> panel_counts;
      for (const int64_t parts :
           {1, 2, target_.threads, 2 * target_.threads, 4 * target_.threads}) {
        add_once(panel_counts, ceil_div(panels_, parts));
      }
      for (const int64_t panels : panel_counts) {
        blocks.push_back({tiles, panels, false});
        if (panels < panels_) blocks.push_back({tiles, panels, true});
      }
    }
    for (TileBlock& block : blocks) block.cycles = cycles_of(block);
    return cheapest(blocks, kBlocksOffered);
  }

 private:
  [[nodiscard]] std::vector<int64_t> tile_counts() const {
    std::vector<int64_t> counts;
    const auto add = [&](int64_t count) {
      add_once(counts, std::clamp<int64_t>(count, 1, std::min(sizes_.tiles, kMostTiles)));
    };
    for (const int64_t times : {1, 2, 3, 4, 8}) {
      add(sizes_.tiles_per_row * times);
      add(ceil_div(sizes_.tiles_per_row, times));
      add(most_rows_ * times);
      add(ceil_div(sizes_.tiles, times));
      add(ceil_div(sizes_.tiles, times * target_.threads));
    }
    return counts;
  }

  /// One panel at one point. A register tile with few rows waits for its weights.
  [[nodiscard]] double product_cycles(int64_t tiles) const {
    const double register_tiles = real(ceil_div(tiles, most_rows_));
    const double step =
        std::max({real(tiles * vectors_) / target_.core.operation_rate / register_tiles,
                  target_.core.streaming_cycles * real(vectors_), target_.core.latency});
    return register_tiles * ((step * real(sizes_.channels)) + kRegisterTileCycles);
  }

  [[nodiscard]] double cycles_of(const TileBlock& block) const {
    const double points = real(sizes_.points);
    const double threads = target_.threads;
    const double blocks = real(ceil_div(sizes_.tiles, block.tiles));
    const double tasks = blocks * real(ceil_div(panels_, block.panels));
    const double my_tasks = std::ceil(tasks / threads);
    const double point_vectors = points * real(block.tiles);

    const double outputs = point_vectors * real(vectors_) * target_.core.transform_cycles;
    const double task = real(block.panels) * ((points * product_cycles(block.tiles)) + outputs);
    const double channel_vectors = real(ceil_div(sizes_.channels, sizes_.lanes));
    // A block that starts anywhere in a row of tiles copies more of the source than it uses.
    const bool is_aligned =
        block.tiles % sizes_.tiles_per_row == 0 || sizes_.tiles_per_row % block.tiles == 0;
    const double inputs =
        point_vectors * channel_vectors * target_.core.transform_cycles * (is_aligned ? 1 : 1.5);
    const double input_bytes = point_vectors * channel_vectors * target_.core.vector_bytes;
    double cycles = my_tasks * (task + inputs);
    if (block.shares_inputs) {
      cycles = (my_tasks * (task + (input_bytes / target_.core.l2_fill_rate))) +
               (blocks * inputs / threads) + target_.core.launch_cycles;
    }

    const double panel_bytes = real(vectors_) * target_.core.vector_bytes;
    const double live_bytes = input_bytes + (point_vectors * panel_bytes);
    const double weight_bytes = points * real(sizes_.channels * block.panels) * panel_bytes;
    const double room = 0.75 * real(target_.core.l2_bytes);
    if (live_bytes > room)
      cycles += my_tasks * real(block.panels) * live_bytes / target_.core.memory_rate;
    const double fetches =
        live_bytes + weight_bytes < room ? std::ceil(my_tasks / blocks) : my_tasks;
    const double fetching = weight_bytes / target_.core.memory_rate;
    return cycles + (fetches * fetching * fetching / (fetching + task));
  }

  const ProductSizes& sizes_;
  int64_t vectors_;
  const Target& target_;
  int64_t panels_;
  int64_t most_rows_;
};

}  // namespace

std::vector<int64_t> rank_panels(const ProductSizes& sizes, const Target& target) {
  const int64_t all = ceil_div(sizes.filters, sizes.lanes);
  std::vector<int64_t> widths;
  for (const int64_t vectors : {target.core.vector_registers / 8, 3, 2})
    add_once(widths, std::min(vectors, all));
  const auto is_even = [&](int64_t vectors) { return all % vectors == 0; };
  if (const auto even = std::ranges::find_if(widths, is_even); even != widths.end()) {
    std::rotate(widths.begin(), even, even + 1);
  }
  return widths;
}

std::vector<TileBlock> rank_tile_blocks(const ProductSizes& sizes, int64_t panel_vectors,
                                        const Target& target) {
  return BlockModel(sizes, panel_vectors, target).rank();
}

}  // namespace tilewright
