// The innermost loops of a product as one instruction of a warp.
//
// The instruction adds a 16 x 8 tile, and fixes which thread holds which total. A schedule must
// share the elements out in that way itself, so without `tensorize` it computes the same:
//
//   threads for group in 8, for member in 4:
//     for k in 16:                                8 for f32, which becomes TF32
//       unrolled for half in 2, for pair in 2:
//         total[half, pair] += left[8 * half + group, k] * right[2 * member + pair, k]
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schedules/nest.h"

namespace tilewright {

/// The tensorized loop and the two inside it.
constexpr size_t kTensorCoreLoops = 3;
/// Along k, in each operand.
constexpr int64_t kTensorCoreBytes = 32;

/// The type that tensor cores would multiply for `stage`, if they can.
std::optional<DType> tensor_core_type(const Stage& stage);

/// Why a nest with a tensorized loop does not fit the instruction, or nothing.
std::string tensor_core_obstacle(const Nest& nest, const std::vector<Nest>& nests);

/// Nothing unless the nest has a tensorized loop. `value` is in terms of storage.
std::optional<GpuOp> as_matrix_product(const Nest& nest, const Expr& value, const Load& total);

}  // namespace tilewright
