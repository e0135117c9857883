// The values that an integer expression can take, whatever the data.
//
//   i32(pixel[i]) * 3 + 1      1 to 766, for a tensor of u8
//   min(max(x[i], 0), 9)       0 to 9
#pragma once

#include <unordered_map>

#include "ir/expr.h"

namespace tilewright {

/// All the values of an integer type, or 0 and 1 for a boolean. The 64-bit types have open ends.
Interval range_of_type(DType type);

/// Reuse one object for expressions that share parts.
class ValueRanges {
 public:
  /// Notes what the elements of a tensor can be. Otherwise they can be any value of its type.
  void assume(const Buffer& tensor, Interval range) { tensors_.insert_or_assign(tensor, range); }

  /// `value` is an integer or a boolean.
  Interval operator()(const Expr& value);

 private:
  /// The result may leave the range of the type, in which case the operation wraps.
  Interval without_wrapping(const Operation& operation, DType type);

  std::unordered_map<Buffer, Interval> tensors_;
  std::unordered_map<Expr, Interval> done_;
};

/// Whether the i64 `value` is clamped or wrapped into [0, extent), which may be symbolic.
bool lies_below(const Expr& value, const Index& extent);

}  // namespace tilewright
