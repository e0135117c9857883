// A contraction as a product of matrices. Computed piece by piece, those are never stored whole.
//
//   conv[n, k, w] = sum[c, r](x[n, c, w + r] * g[k, c, r])
//
//   =>  p_left[m, k]  = x[m // W, k % C, m % W + k // C]
//       p_right[n, k] = g[n, k % C, k // C]
//       p[m, n]       = sum[k](p_left[m, k] * p_right[n, k])
//       conv[n, k, w] = p[n * W + w, k]
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "schedules/step.h"
#include "te/stage.h"

namespace tilewright {

struct MatrixForm {
  /// The rest of the stage's value uses no axis.
  std::array<Expr, 2> operands;
  /// Positions of the stage's axes: those that only the first operand uses, those that only the
  /// second does, and the others, which the matrices keep in front.
  std::array<std::vector<size_t>, 2> sides = {};
  std::vector<size_t> batch = {};
  /// Whether it is a sum of products.
  bool ignores_zeros = false;
};

std::optional<MatrixForm> matrix_form(const Stage& stage);

/// The left matrix, the right one, their product, and `stage` as a map. `depth` has the reduced
/// axes, outermost first.
std::vector<Stage> as_matrices(const Stage& stage, const MatrixForm& form,
                               const std::vector<Var>& depth, const steps::AsMatrix& step);

}  // namespace tilewright
