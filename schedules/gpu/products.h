// Choosing the contractions that become products of matrices, and preparing their operands.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "schedules/gpu/tile_loops.h"

namespace tilewright::gpu {

struct Product {
  /// The stage that sums. With parts, it does so for one part.
  std::string name;
  /// Their fetches hold once the maps before them have been inlined.
  std::array<Operand, 2> operands;
  MatrixTile tile;
  /// Copies that put an operand in order first, each in a launch of its own.
  Names copies;
};

/// Rewrites the contractions that gain by it. Their new stages count as done.
std::vector<Product> make_products(ScheduleBuilder& builder);

}  // namespace tilewright::gpu
