// Tensors that are made from numbers and sizes alone.
#pragma once

#include <vector>

#include "te/tensor.h"

namespace tilewright::ops {

Tensor full(const Shape& shape, const Scalar& value);

/// The given sizes as an i64 vector: what ONNX's Shape returns.
Tensor size_vector(const std::vector<Index>& sizes);

/// start, start + step, ... up to but excluding `limit`.
Tensor integer_range(DType type, const Index& start, const Index& limit, int64_t step = 1);
Tensor real_range(DType type, double start, double limit, double step = 1);

/// Ones on the diagonal that lies `diagonal` columns right of the main one, and zeros elsewhere.
Tensor eye(DType type, const Index& rows, const Index& columns, int64_t diagonal = 0);

}  // namespace tilewright::ops
