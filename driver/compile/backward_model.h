// The model that a framework's autograd calls.
#pragma once

#include <vector>

#include "frontends/model.h"

namespace tilewright {

/// Takes the inputs of `model`, and then a gradient for each of its float outputs. Returns only the
/// gradients of the inputs at `positions`, and computes again what they need of the forward pass.
Model backward_model(const Model& model, const std::vector<size_t>& positions);

}  // namespace tilewright
