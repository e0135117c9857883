// A contraction as a product of matrices. Computed piece by piece, those are never stored whole.
//
//   conv[n, k, w] = sum[c, r](x[n, c, w + r] * g[k, c, r])
//
//   =>  p_left[m, k]  = x[m // W, k % C, m % W + k // C]
//       p_right[n, k] = g[n, k % C, k // C]
//       p[m, n]       = sum[k](p_left[m, k] * p_right[n, k])
//       conv[n, k, w] = p[n * W + w, k]
#pragma once

#include <vector>

#include "schedules/step.h"
#include "te/contraction.h"

namespace tilewright {

/// The left matrix, the right one, their product, and `stage` as a map. `depth` has the reduced
/// axes, outermost first.
std::vector<Stage> as_matrices(const Stage& stage, const Contraction& contraction,
                               const std::vector<Var>& depth, const steps::AsMatrix& step);

}  // namespace tilewright
