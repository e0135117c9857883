// How the tiles and filters of a transformed product are shared out as tasks.
//
// Each task streams its part of the weights, so larger blocks of tiles fetch them less often. But a
// block's transformed tensors must stay in the cache, and tasks that split the filters either
// repeat the transform of their inputs or wait for it.
#pragma once

#include <vector>

#include "ir/target.h"

namespace tilewright {

struct ProductSizes {
  /// Independent products, and the tiles that make the rows of each.
  int64_t points;
  int64_t tiles;
  int64_t tiles_per_row;
  int64_t channels;
  int64_t filters;
  int64_t lanes;
};

struct TileBlock {
  int64_t tiles;
  int64_t panels;
  /// Whether the inputs of all tiles are transformed first, in a parallel loop of their own.
  bool shares_inputs;
  double cycles = 0;
};

/// The vectors of filters in a panel, best first.
std::vector<int64_t> rank_panels(const ProductSizes& sizes, const Target& target);

/// Best first.
std::vector<TileBlock> rank_tile_blocks(const ProductSizes& sizes, int64_t panel_vectors,
                                        const Target& target);

}  // namespace tilewright
