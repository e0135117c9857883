// Lists of tensors whose number and sizes only the call knows, as when a loop builds one.
//
// Each member is a strided view into one vector of elements. So splitting copies nothing, and a
// list is two ordinary tensors, which a loop can carry.
#pragma once

#include <optional>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// For each axis of a list's members, the size that they all have, if that is known.
using CommonShape = std::vector<std::optional<Index>>;

struct Ragged {
  Tensor elements;
  /// A row of i64 for each member: where it starts, and the size and the stride of each axis.
  Tensor views;
  /// Nothing if the list is sure to be empty.
  std::optional<CommonShape> shape;

  [[nodiscard]] const Index& length() const { return views.shape()[0]; }
};

/// What the members of two lists have in common. Refuses different ranks.
std::optional<CommonShape> common_shape(const std::optional<CommonShape>& one,
                                        const std::optional<CommonShape>& other);

Ragged ragged_of(DType type, const std::vector<Tensor>& members);
/// Parts of `x`, whose sizes along `axis` the vector `sizes` gives.
Ragged ragged_split(const Tensor& x, int axis, const Tensor& sizes);
/// Parts of the size `chunk`, of which the last may be smaller. Without one, the slices.
Ragged ragged_split(const Tensor& x, int axis, const std::optional<Index>& chunk);

/// A position counts from the end if it is negative. One out of range makes the call fail.
Tensor ragged_at(const Ragged& list, const Expr& position);
Ragged ragged_insert(const Ragged& list, const Tensor& member, const Expr& position);
Ragged ragged_erase(const Ragged& list, const Expr& position);

/// Joins the members along one of their axes, or along a new one. The list must not be empty.
Tensor ragged_concat(const Ragged& list, int64_t axis, bool is_new_axis);

}  // namespace tilewright::ops
