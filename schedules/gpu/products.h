// Choosing the contractions that become products of matrices, and preparing their operands.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "schedules/gpu/matrix_tile.h"
#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

struct Product {
  /// The stage that sums. With parts, it does so for one part.
  std::string name;
  std::array<std::string, 2> operands;
  /// For each operand: whether its rows lie far apart in memory.
  std::array<bool, 2> has_far_rows;
  MatrixTile tile;
};

/// Rewrites the contractions that gain by it. Their new stages count as done.
std::vector<Product> make_products(ScheduleBuilder& builder);

}  // namespace tilewright::gpu
