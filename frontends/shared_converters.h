// What ONNX and TensorFlow define alike, and choose among the library's operators for.
#pragma once

#include "te/tensor.h"

namespace tilewright {

/// start, start + delta, ... before `limit`. Its length is a number, a formula in symbolic sizes,
/// or decided by data, as the operands allow.
Tensor convert_range(DType type, const Expr& start, const Expr& limit, const Expr& delta);

}  // namespace tilewright
