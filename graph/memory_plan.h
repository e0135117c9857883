// Places a model's intermediate tensors in one arena, so that those which are never alive together
// share memory.
//
//   block  bytes  steps        offset  beneath
//   0      4096   0-1          0
//   1      1024   1-2          4096    0, 2
//   2      2048   2-3          0
//
// Sizes may be symbolic. The plan is chosen at the estimated sizes, but says only which block lies
// on which, and that holds at every size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/index.h"

namespace tilewright {

constexpr int64_t kArenaAlignment = 64;

/// Memory that is in use from `first_step` to `last_step`, both included.
struct MemoryBlock {
  Index bytes;
  size_t first_step = 0;
  size_t last_step = 0;
};

/// A block ends at its offset plus its bytes, rounded up to kArenaAlignment. Its offset is the
/// largest end among the blocks beneath it, or 0. The arena's size is the largest end of all.
struct MemoryPlan {
  /// For each block, the blocks that lie directly beneath it.
  std::vector<std::vector<size_t>> beneath;
  /// All the blocks, each after those beneath it.
  std::vector<size_t> order;

  // What the rule above gives at the estimated sizes, and so always if the sizes are constant.
  std::vector<int64_t> offsets;
  int64_t total_bytes = 0;
};

MemoryPlan plan_memory(const std::vector<MemoryBlock>& blocks);

}  // namespace tilewright
