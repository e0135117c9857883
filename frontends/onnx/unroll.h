// What the operators that repeat a subgraph share.
#pragma once

#include <vector>

#include "te/tensor.h"

namespace tilewright::onnx {

/// Refuses more iterations than may be unrolled.
void check_iterations(int64_t count);

/// Joins one tensor or more, all of one shape, along a new axis.
Tensor stack(const std::vector<Tensor>& parts, int64_t axis);

}  // namespace tilewright::onnx
