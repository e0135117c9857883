// The constant that --set puts in the place of an input.
#pragma once

#include <string>

#include "te/tensor.h"

namespace tilewright {

/// `value` has one element, or as many as `shape`. Refuses an element that `type` cannot hold.
Tensor input_as_constant(const std::string& name, DType type, const Shape& shape,
                         const Array& value);

}  // namespace tilewright
