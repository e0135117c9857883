// Tensors that are defined in terms of their own earlier, or later, elements.
//
//   const Tensor h = placeholder("h", DType::F32, {n});
//   const Var t("t", n);
//   const Tensor next = compute("next", {t}, x(t) + select(t > 0, h(t - 1), 0) * 0.9);
//   const Tensor smooth = solve_recurrence({{h, next}}).front();
#pragma once

#include <vector>

#include "te/tensor.h"

namespace tilewright {

struct Equation {
  /// A placeholder, which stands for the tensor in all the values.
  Tensor unknown;
  /// It has the type and the shape of the unknown.
  Tensor value;
};

/// Returns the tensor that each unknown stands for, under its name.
///
/// The equations step along one axis, at the same position in all of them. On it they read the
/// unknowns at constant distances, all before or all after their own position, and may read the
/// unknown of an earlier equation at their own position too. The other indices are free to be
/// anything. The result is a scan; see te/recurrence.h.
std::vector<Tensor> solve_recurrence(const std::vector<Equation>& equations);

}  // namespace tilewright
