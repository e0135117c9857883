// How a product of matrices is shared out among blocks and threads. Tiles are ranked by a rough
// model of a large GPU: the work of its busiest multiprocessor, and the wait for each step's
// operands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tilewright::gpu {

struct MatrixSizes {
  int64_t batch;
  /// The rows and the columns.
  std::array<int64_t, 2> sides;
  int64_t depth;
  int element_bytes;
  bool has_tensor_cores;
  /// Whether the sum may be padded with zeros, and so cut into parts.
  bool ignores_zeros;
};

struct MatrixTile {
  /// Along each side: the threads of a block, and the totals of a thread. With tensor cores, the
  /// threads are warps, and the totals are tiles of 16 x 8.
  std::array<int64_t, 2> threads;
  std::array<int64_t, 2> totals;
  bool uses_tensor_cores = false;
  /// What one step takes of the sum, and the parts of the sum that go to different blocks.
  int64_t depth = 1;
  int64_t parts = 1;
  double cycles = 0;

  [[nodiscard]] int64_t extent_along(size_t side) const;
  [[nodiscard]] int64_t thread_count() const;
};

/// Best first, and never empty.
std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes);

}  // namespace tilewright::gpu
