// How a product of matrices is shared out among blocks and threads. Tiles are ranked by the
// target's model: the work of its busiest multiprocessor, and the wait for each step's operands.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/target.h"

namespace tilewright::gpu {

/// How an operand comes from global memory. It keeps its orientation in shared memory.
struct Fetch {
  /// Whether its elements lie together along its rows or columns of the result, not along the sum.
  bool is_transposed = false;
  /// The elements in one access.
  int64_t width = 1;
  /// Whether it is a plain copy, which need not pass through registers.
  bool is_async = false;
};

struct MatrixSizes {
  int64_t batch;
  /// The rows and the columns.
  std::array<int64_t, 2> sides;
  int64_t depth;
  int element_bytes;
  std::array<Fetch, 2> fetches;
  /// The one for the tensor cores, if the target has one that fits.
  const Instruction* instruction;
  /// Whether the sum may be padded with zeros, and so cut into parts.
  bool ignores_zeros;
  /// Then only the sums can pass through shared memory on their way out, not narrower results.
  bool is_image;
};

struct MatrixTile {
  /// The warps of a block along one side, the threads of a warp, and the accumulators of a thread.
  struct Side {
    int64_t warps;
    int64_t threads;
    int64_t elements;

    [[nodiscard]] int64_t extent() const { return warps * threads * elements; }
  };

  std::array<Side, 2> sides;
  const Instruction* instruction = nullptr;
  /// What one step takes of the sum, and the parts of the sum that go to different blocks.
  int64_t depth = 1;
  int64_t parts = 1;
  /// The numbers of buffers that fit for an operand that is copied asynchronously, best first.
  std::vector<int64_t> buffers = {};
  double cycles = 0;

  [[nodiscard]] int64_t thread_count() const;
  [[nodiscard]] int64_t area() const { return sides[0].extent() * sides[1].extent(); }
};

/// Returns at least one tile, best first.
std::vector<MatrixTile> rank_matrix_tiles(const MatrixSizes& sizes, const GpuModel& gpu);

}  // namespace tilewright::gpu
