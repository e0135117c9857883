// A contraction as a tiled product of matrices. For a convolution, that is an implicit GEMM.
//
//   blocks over tiles of the result, threads over a tile:
//     for each step along the sum:
//       all threads: start to fetch a later step's operands into shared memory
//       each thread: its accumulators += a few rows x a few columns
//     each thread: its accumulators to shared memory, unless it holds whole vectors
//     threads over the tile's vectors: the epilogue
#pragma once

#include <string>

#include "schedules/gpu/products.h"

namespace tilewright::gpu {

/// Returns false, and changes nothing, unless `root` alone reads the product, element for element.
bool build_matrix_nest(ScheduleBuilder& builder, const Product& product, const std::string& root);

/// Gives a product that has found no root a launch of its own.
void finish_product(ScheduleBuilder& builder, const Product& product);

}  // namespace tilewright::gpu
