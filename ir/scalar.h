// Single values, and what each operation does to them. Constant folding and the interpreter both
// call `evaluate`, which makes it the definition that generated code is tested against.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/dtype.h"

namespace tilewright {

// clang-format off
enum class Op : uint8_t {
  // Integers wrap. Div and Mod round toward minus infinity on integers, and give 0 for a zero
  // divisor. Min and Max return NaN if either operand is NaN. Fma is a * b + c, rounded once.
  Add, Sub, Mul, Div, Mod, Min, Max, Neg, Abs, Fma,
  Equal, NotEqual, Less, LessEqual,
  // Logical on booleans, bitwise on integers. Both operands are evaluated. A shift by the type's
  // width or more shifts everything out.
  And, Or, Xor, Not, ShiftLeft, ShiftRight,
  // The number of set bits of an integer, in the integer's own type.
  Popcount,
  // Choose may evaluate both sides. Select evaluates only the side that it picks.
  Choose, Select,
  // A cast from float to integer truncates and saturates, and turns NaN into 0.
  Cast, Bitcast,
  // A word is an unsigned integer that holds several narrow elements, the first in its low bits.
  // Pack makes one. WidenBytes turns the two i8 of a u16 into the two i16 of a u32.
  Pack, WidenBytes,
  // The sum of the products of the elements of two u32 words, as i32 or f32. DotSmall is DotU8I8
  // for elements so small that the products of each pair add up to an i16.
  DotU8I8, DotSmall, DotI8I8, DotU8U8, DotI16, DotBf16,
  // Floats only. Round takes ties to even.
  Sqrt, Floor, Ceil, Round, Trunc,
  // Floats only. codegen/math expands these, so no back end sees them.
  Exp, Exp2, Expm1, Log, Log2, Log1p, Pow, Tanh, Sigmoid, Erf, Sin, Cos, Atan, Atan2, Fmod,
};
// clang-format on

/// The name of the function, or the sign of the operator, in kernels and listings.
std::string_view to_string(Op op);

constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::LessEqual; }
constexpr bool is_math_function(Op op) { return op >= Op::Exp; }
constexpr bool is_dot(Op op) { return op >= Op::DotU8I8 && op <= Op::DotBf16; }
/// The types of the elements in the two words of a dot product.
std::array<DType, 2> element_types(Op dot);

class Scalar {
 public:
  Scalar() = default;

  /// These convert as a cast does.
  static Scalar from_real(DType type, double value);
  static Scalar from_integer(DType type, int64_t value);

  static Scalar from_bits(DType type, uint64_t bits);
  static Scalar read(DType type, const std::byte* memory);

  /// The ends of the type's range: infinities for floats.
  static Scalar lowest(DType type);
  static Scalar highest(DType type);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] double real() const;
  /// A u64 comes back as its bit pattern, and a float truncated.
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] bool is_true() const { return is_float(type_) ? real() != 0 : payload_ != 0; }
  [[nodiscard]] uint64_t bits() const;
  [[nodiscard]] Scalar cast(DType type) const;
  void write(std::byte* memory) const;

  /// Same type and bit pattern, so NaN equals itself.
  bool operator==(const Scalar&) const = default;

 private:
  Scalar(DType type, uint64_t payload) : type_(type), payload_(payload) {}

  DType type_ = DType::I64;
  uint64_t payload_ = 0;  // A float's own bit pattern, or an integer extended to 64 bits.
};

Scalar evaluate(Op op, DType result, std::span<const Scalar> operands);

}  // namespace tilewright
