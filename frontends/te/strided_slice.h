// strided_slice(x, begin, end, strides): NumPy's x[begin[0]:end[0]:strides[0], ...].
#pragma once

#include "frontends/onnx/call.h"

namespace tilewright::te {

/// The lists may stop short of the last axes, and the strides may be left out. Data may decide
/// their values, but not their lengths.
Tensor strided_slice(onnx::Call& call, ModelBuilder& builder);

}  // namespace tilewright::te
