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

/// alpha * a * b + beta * c, where `c` broadcasts to the product of the two matrices.
Tensor gemm(const Tensor& a, const Tensor& b, const std::optional<Tensor>& c = {},
            const GemmOptions& options = {});

}  // namespace tilewright::ops
