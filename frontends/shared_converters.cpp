#include "frontends/shared_converters.h"

#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright {

Tensor convert_range(DType type, const Expr& start, const Expr& limit, const Expr& delta) {
  const auto is_number = [](const Expr& value) { return value.as<Literal>() != nullptr; };
  const auto real = [](const Expr& value) { return value.as<Literal>()->value.real(); };
  if (is_float(type) && is_number(start) && is_number(limit) && is_number(delta)) {
    return ops::real_range(type, real(start), real(limit), real(delta));
  }
  if (is_integer(type) && !ops::depends_on_data(start) && !ops::depends_on_data(limit) &&
      is_number(delta)) {
    return ops::integer_range(type, to_index(start), to_index(limit), to_index(delta).value());
  }
  return ops::dynamic_range(cast(type, start), cast(type, limit), cast(type, delta));
}

Tensor squeeze_all(const Tensor& x) {
  if (!is_static(x.shape())) {
    refuse(
        "without axes, the rank of the result depends on which sizes of {} are 1; list the axes, "
        "or fix the sizes with --dim",
        ops::type_of(x));
  }
  Shape shape = x.shape();
  std::erase(shape, Index(1));
  return ops::reshape(x, shape);
}

}  // namespace tilewright
