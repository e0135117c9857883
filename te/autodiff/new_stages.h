// The stages that differentiation adds to a program.
#pragma once

#include <string>
#include <vector>

#include "ir/extents.h"
#include "te/stage.h"

namespace tilewright::autodiff {

/// Appends a computed stage and returns its tensor. Unlike `compute`, it does not check the reads:
/// they stay in range because those of the forward pass do, whether or not that can be proved.
Buffer add_stage(std::vector<Stage>& stages, std::string name, Definition definition);

using tilewright::extents_of;
std::vector<Var> joined(std::vector<Var> first, const std::vector<Var>& second);

}  // namespace tilewright::autodiff
