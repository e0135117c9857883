// How a stage hands its gradient to the values that it is made of.
//
//   sum       every value gets it
//   prod      every value gets it, times the product of the others
//   min, max  the first value that equals the result gets it
#pragma once

#include <vector>

#include "te/autodiff/flow.h"
#include "te/stage.h"

namespace tilewright::autodiff {

/// At each point of `domain`, `seed` flows into `value`.
struct Share {
  std::vector<Var> domain;
  Expr value;
  Flow seed;
};

/// The shares of a computed stage of floats whose gradient is the tensor `gradient`. The stages
/// that they read are appended to `stages`.
std::vector<Share> shares_of(const Stage& stage, const Buffer& gradient,
                             std::vector<Stage>& stages);

}  // namespace tilewright::autodiff
