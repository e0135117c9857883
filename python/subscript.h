// What square brackets do to a tensor.
#pragma once

#include "python/values.h"

namespace tilewright::python {

/// With one index for each axis it is an element. With a slice, `...` or None it is a tensor, as in
/// NumPy.
te::Value subscript(const Tensor& tensor, nb::handle key);

}  // namespace tilewright::python
