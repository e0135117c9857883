// Rough counts of the vector instructions that expressions take on a CPU.
#pragma once

#include <vector>

#include "ir/target.h"
#include "te/stage.h"

namespace tilewright {

/// For the node itself, without its operands.
double instructions_for(const Expr& node, const Target& target);

/// What one element of a map evaluates, or one step of a reduction.
std::vector<Expr> step_of(const Stage& stage);

/// For all of `step_of(stage)`.
double instructions_in(const Stage& stage, const Target& target);

/// The size of the widest value in `step_of(stage)`.
int widest_bytes(const Stage& stage);

}  // namespace tilewright
