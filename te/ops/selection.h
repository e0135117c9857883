// Operators that keep some elements, so that data decides the size of the result.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// The positions of the elements that are not zero, in row-major order, as i64[rank, count].
Tensor nonzero(const Tensor& x);

/// The slices along `axis`, or else the elements, for which the vector `condition` holds. It may be
/// shorter than the axis.
Tensor compress(const Tensor& x, const Tensor& condition, std::optional<int64_t> axis = {});

/// All but `values` are i64 vectors.
struct Unique {
  Tensor values;
  /// Where each value first occurs.
  Tensor firsts;
  /// Which value each element, or slice, is.
  Tensor inverse;
  Tensor counts;
};

/// The distinct slices along `axis`, or else elements: ascending if `is_sorted`, else in order of
/// first occurrence. With an axis, time and memory grow with the square of its size.
Unique unique(const Tensor& x, std::optional<int64_t> axis = {}, bool is_sorted = true);

}  // namespace tilewright::ops
