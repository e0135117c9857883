#include "frontends/shared_converters.h"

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

}  // namespace tilewright
