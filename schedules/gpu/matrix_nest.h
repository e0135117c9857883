// A contraction as a tiled product of matrices. For a convolution, that is an implicit GEMM.
//
//   blocks over tiles of the result, threads over a tile:
//     for each step along the sum:
//       all threads: fetch the next step's operands into the other half of shared memory
//       each thread: its accumulators += a few rows x a few columns, by registers or by tensor
//       cores
//     each thread: the epilogue of its accumulators
//
// In shared memory an operand lies in runs of 16 bytes along the sum, row after row. Neighbouring
// threads then never meet in a bank, whether they fill it, read it, or load tensor cores from it.
#pragma once

#include <string>

#include "schedules/gpu/products.h"

namespace tilewright::gpu {

/// Returns false, and changes nothing, unless `root` alone reads the product, element for element.
bool build_matrix_nest(ScheduleBuilder& builder, const Product& product, const std::string& root);

/// Gives a product that has found no root a launch of its own.
void finish_product(ScheduleBuilder& builder, const Product& product);

}  // namespace tilewright::gpu
