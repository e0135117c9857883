// Which integer inputs of a model are indices, and what values suit them.
#pragma once

#include <unordered_map>

#include "graph/plan.h"

namespace tilewright {

struct IndexUse {
  /// At the estimated sizes, any value in [0, limit) is valid.
  int64_t limit = 0;
  /// Whether each element is where one range ends and the next begins, as in compressed rows.
  bool is_offsets = false;
};

/// By the tensors of the inputs. One that a check would refuse most values of is left out.
std::unordered_map<Buffer, IndexUse> find_index_uses(const Plan& plan);

}  // namespace tilewright
