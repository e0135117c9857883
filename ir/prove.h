// Proofs about indices. `false` always means "unknown", never "disproved".
#pragma once

#include <span>

#include "ir/index.h"

namespace tilewright {

/// Whether `goal >= 0` for every value of its variables at which each of `facts` is >= 0.
bool prove_non_negative(const Index& goal, std::span<const Index> facts = {});

bool prove_at_most(const Index& a, const Index& b);

/// Whether 0 <= index < extent.
bool prove_in_range(const Index& index, const Index& extent, std::span<const Index> facts = {});

/// Whether the algebra may take `divisor` to be 1 or more. That includes every divisor made of
/// sizes alone: one that is zero belongs to an empty tensor, whose indices are never evaluated.
bool is_positive_divisor(const Index& divisor);

}  // namespace tilewright
