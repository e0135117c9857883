// The innermost loops of a product as one row of the instruction table.
//
// An instruction fixes which thread of a warp holds which accumulator. A schedule must share the
// elements out in that way itself, so without `tensorize` it computes the same. For mma_f16:
//
//   threads for group in 8, for member in 4:
//     for k in 16:
//       unrolled for half in 2, for pair in 2:
//         total[half, pair] += left[8 * half + group, k] * right[2 * member + pair, k]
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/instruction.h"
#include "schedules/nest.h"
#include "te/contraction.h"

namespace tilewright {

/// The tensorized loop and the two inside it.
constexpr size_t kTensorizedLoops = 3;

/// Whether `instruction` multiplies and sums the types that `contraction` does.
bool fits(const Instruction& instruction, const Contraction& contraction);

/// The first row of the table that fits `stage` and has the name that its `tensorize` gave, if that
/// gave one. Null if there is none.
const Instruction* find_instruction(const ScheduledStage& stage);

/// Why a nest with a tensorized loop does not fit its instruction, or an empty string.
std::string tensorize_obstacle(const Nest& nest, const std::vector<Nest>& nests);

/// What stands in for the tensorized loops: the loads of the operands' fragments, and the
/// instruction. Empty unless the nest has such loops.
Stmt as_matrix_product(const Nest& nest, const std::vector<Nest>& nests, const Load& accumulator);

}  // namespace tilewright
