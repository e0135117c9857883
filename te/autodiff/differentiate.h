// Reverse-mode differentiation of a program. It knows stages and expressions, and no operator.
//
//   forward    y[i] = sum[k](w[i, k] * x[k])      z[i] = tanh(y[i])
//   backward   d_y[i] = d_z[i] * (1 - z[i] * z[i])
//              d_x[k] = sum[i](d_y[i] * w[i, k])
//
// The gradient of each tensor is a stage of its own, so the backward pass grows with the forward
// one, however many paths lead through it.
#pragma once

#include <vector>

#include "te/stage.h"

namespace tilewright::autodiff {

/// The gradient that comes from outside, for one tensor of the program. Type and shape agree.
struct Seed {
  Buffer output;
  Buffer gradient;
};

struct Backward {
  /// They can run in this order, after the program and the seeds. Some may be unused.
  std::vector<Stage> stages;
  /// For each of `stages`, the tensor of the program whose definition it comes from.
  std::vector<Buffer> origins;
  /// One for each tensor asked for, among `stages`, with that tensor's name after "d_".
  std::vector<Buffer> gradients;
};

/// All tensors named hold floats. One that no seeded output depends on gets zeros.
Backward differentiate(const Program& program, const std::vector<Seed>& seeds,
                       const std::vector<Buffer>& with_respect_to);

}  // namespace tilewright::autodiff
