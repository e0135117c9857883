// How a product of matrices is shared out among blocks and threads. Tiles are ranked by the
// target's model: the work of its busiest multiprocessor, and the wait for each step's
// operands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>
#include "ir/target.h"

namespace tilewright::gpu {

struct MatrixSizes {
  int64_t batch;
  /// The rows and the columns.
  std::array<int64_t, 2> sides;
  int64_t depth;
  int element_bytes;
  /// The one for the tensor cores, if the target has one that fits.
  const Instruction* instruction;
  /// Whether the sum may be padded with zeros, and so cut into parts.
  bool ignores_zeros;
};

struct MatrixTile {
  /// Along each side: the threads of a block, and the accumulators of a thread. With tensor cores,
  /// the threads are warps, and the accumulators are the instruction's tiles.
  std::array<int64_t, 2> threads;
  std::array<int64_t, 2> accumulators;
  const Instruction* instruction = nullptr;
  /// What one step takes of the sum, and the parts of the sum that go to different blocks.
  int64_t depth = 1;
  int64_t parts = 1;
  double cycles = 0;

  [[nodiscard]] int64_t extent_along(size_t side) const;
  [[nodiscard]] int64_t thread_count() const;
};

/// Returns at least one tile, best first.
std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes, const GpuModel& gpu);

}  // namespace tilewright::gpu
