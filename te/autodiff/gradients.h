// Gradients of tensors. docs/gradients.md describes them.
//
//   const Tensor y = ops::conv(x, w, std::nullopt, {}, 1);
//   const Tensor d_y = placeholder("d_y", y.type(), y.shape());
//   Pipeline backward({x, w, d_y}, gradients({y}, {d_y}, {x, w}));
#pragma once

#include <vector>

#include "te/tensor.h"

namespace tilewright {

/// The gradient of sum(outputs[0] * seeds[0]) + sum(outputs[1] * seeds[1]) + ... with respect to
/// each tensor given, which may be a placeholder, a constant or a computed tensor. The seeds count
/// as constants. The results are ordinary tensors, named d_NAME, and can be differentiated again.
std::vector<Tensor> gradients(const std::vector<Tensor>& outputs, const std::vector<Tensor>& seeds,
                              const std::vector<Tensor>& with_respect_to);

}  // namespace tilewright
