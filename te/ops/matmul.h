// Matrix products.
#pragma once

#include <optional>

#include "te/tensor.h"

namespace tilewright::ops {

/// As in NumPy: leading axes broadcast, and a vector counts as a row on the left and as a column
/// on the right.
Tensor matmul(const Tensor& a, const Tensor& b);

struct GemmOptions {
  double alpha = 1;
  double beta = 1;
  bool transpose_a = false;
  bool transpose_b = false;
};

/// alpha * a * b + beta * c, where `c` broadcasts to the product. `b` is a matrix, and `a`
/// may be a vector, a matrix or a batch of them.
Tensor gemm(const Tensor& a, const Tensor& b, const std::optional<Tensor>& c = {},
            const GemmOptions& options = {});

/// result[m, s] = x[m] * weights[g] + bias[g], with g = groups[m, s], as a mixture of experts has
/// it. `x` is [M, K], `weights` [G, K, N] or if transposed [G, N, K], and `bias` [G, N].
Tensor grouped_matmul(const Tensor& x, const Tensor& weights, const Tensor& groups,
                      const std::optional<Tensor>& bias = {}, bool transpose_weights = false);

}  // namespace tilewright::ops
