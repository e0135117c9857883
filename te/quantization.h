// The two conversions between real numbers and integer levels, as expressions. The operators build
// them here, and the passes that make quantised models fast recognise them here.
#pragma once

#include <optional>

#include "ir/expr.h"

namespace tilewright {

/// round(steps) + zero, saturated to the type of `zero`. Ties go to even, and NaN to the lowest
/// level.
struct Rounding {
  Expr steps;
  Expr zero;

  [[nodiscard]] Expr value() const;
};

/// Finds only the rounding of an f32 to at most 16 bits.
std::optional<Rounding> as_rounding(const Expr& value);

/// (level - zero) * scale, in the type of `scale`. The level and the zero have one integer type.
struct Dequantization {
  Expr level;
  Expr zero;
  Expr scale;

  [[nodiscard]] Expr value() const;
};

/// Finds only levels of 8 bits. The scale is 1 where `value` has none, as in an i32.
std::optional<Dequantization> as_dequantization(const Expr& value);

constexpr bool is_byte(DType type) { return type == DType::I8 || type == DType::U8; }

/// A function of one byte can be a table with this many bytes.
constexpr int kByteValues = 256;
inline bool is_byte_table(const Buffer& tensor) {
  return tensor.rank() == 1 && tensor.shape()[0] == kByteValues && is_byte(tensor.type());
}

}  // namespace tilewright
