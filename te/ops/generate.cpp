#include "te/ops/generate.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "te/ops/operands.h"

namespace tilewright::ops {

Tensor full(const Shape& shape, const Scalar& value) {
  return compute("full", make_axes(shape), value);
}

Tensor size_vector(const std::vector<Index>& sizes) {
  if (is_static(sizes)) {
    return constant_tensor(
        "sizes", Array::of_integers(DType::I64, {std::ssize(sizes)}, constant_dims(sizes)));
  }
  const Var i("i", sizes.size());
  Expr value = sizes.back();
  for (size_t k = sizes.size() - 1; k-- > 0;) value = select(Index(i) <= Index(k), sizes[k], value);
  return compute("sizes", {i}, value);
}

Tensor integer_range(DType type, const Index& start, const Index& limit, int64_t step) {
  if (step == 0) refuse("a range with the step 0 never ends; give any other step");
  const Index count =
      step > 0 ? ceil_div(limit - start, step) : ceil_div(start - limit, -Index(step));
  const Var i("i", max(count, 0));
  return compute("range", {i}, cast(type, start + Index(i) * step));
}

Tensor real_range(DType type, double start, double limit, double step) {
  const double count = std::ceil((limit - start) / step);
  if (step == 0 || std::isnan(count) || count > 0x1p53) {
    refuse(
        "the range from {} to {} in steps of {} has no countable length; give finite numbers and "
        "a larger step",
        start, limit, step);
  }
  const Var i("i", static_cast<int64_t>(std::max(count, 0.0)));
  const Expr position = cast(working_type(type), Index(i));
  return compute("range", {i}, cast(type, start + position * step));
}

Tensor eye(DType type, const Index& rows, const Index& columns, int64_t diagonal) {
  const int64_t offset = std::clamp(diagonal, -kBeyondAnyAxis, kBeyondAnyAxis);
  return compute("eye", {rows, columns},
                 [&](const Index& i, const Index& j) { return cast(type, equal(j, i + offset)); });
}

}  // namespace tilewright::ops
