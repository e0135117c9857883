// strided_slice(x, begin, end, strides): NumPy's x[begin[0]:end[0]:strides[0], ...].
#pragma once

#include "frontends/onnx/call.h"

namespace tilewright::te {

/// The lists may stop short of the last axes, and the strides may be left out. Constants and
/// symbolic sizes must decide `begin` and `end`, and constants the strides.
Tensor strided_slice(onnx::Call& call, ModelBuilder& builder);

}  // namespace tilewright::te
