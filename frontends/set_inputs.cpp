#include "frontends/set_inputs.h"

#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

/// A float may round, but must not overflow.
Scalar converted(const Scalar& element, DType type, const std::string& name) {
  const Scalar result = element.cast(type);
  const double given = element.cast(DType::F64).real();
  const double found = result.cast(DType::F64).real();
  if (is_float(type) ? std::isinf(found) == std::isinf(given) : found == given) return result;
  refuse("--set gives {} the value {}, which its type, {}, cannot hold", quote(name), given,
         to_string(type));
}

}  // namespace

Tensor input_as_constant(const std::string& name, DType type, const Shape& shape,
                         const Array& value) {
  if (value.dims().empty()) {
    const Scalar element = converted(value.at(0), type, name);
    return compute(name, make_axes(shape), Expr(element));
  }
  if (value.type() == type) return constant_tensor(name, value.reshaped(constant_dims(shape)));
  Array data(type, constant_dims(shape));
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, converted(value.at(i), type, name));
  return constant_tensor(name, data);
}

}  // namespace tilewright
