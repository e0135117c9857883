#include "te/ops/indices.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"

namespace tilewright::ops {

std::string out_of_range(const Tensor& x, int axis) {
  return fmt::format("an index is out of range; on axis {0} of {1} it must lie in [{2}, {3})", axis,
                     type_of(x), to_string(-x.shape()[axis]), to_string(x.shape()[axis]));
}

void expect_indices(const Tensor& indices) {
  if (is_integer(indices.type())) return;
  refuse("the indices must be integers, not {}; cast them to i64", type_of(indices));
}

Index checked_position(Expr index, const Tensor& x, int axis) {
  const Index& size = x.shape()[axis];
  if (is_signed(index.type())) {
    index = cast(DType::I64, index);
    index = choose(index < 0, index + size, index);
  }
  return checked_index(index, size, out_of_range(x, axis));
}

Tensor without_negatives(const Tensor& indices) {
  if (!is_signed(indices.type())) return indices;
  return map_elements("checked", indices, [](const Expr& index) {
    return require(index >= 0, index, "an index is out of range; it must be 0 or more");
  });
}

Index position_on(const Tensor& x, int axis, const Expr& index, BadIndices policy,
                  Expr& is_inside) {
  if (policy == BadIndices::Fail) return checked_position(index, x, axis);
  Index position = to_index(within_reach(index));
  is_inside = is_inside && in_range(position, x.shape()[axis]);
  return position;
}

}  // namespace tilewright::ops
