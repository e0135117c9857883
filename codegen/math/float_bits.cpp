#include "codegen/math/float_bits.h"

#include <cmath>

#include "ir/error.h"

namespace tilewright::math {
namespace {

Expr sign_bit(const Expr& x) { return bits_of(x) & bits_of(constant(x.type(), -0.0)); }

}  // namespace

FloatFormat::FloatFormat(DType type)
    : fraction_bits(type == DType::F32 ? 23 : 52), bias(type == DType::F32 ? 127 : 1023) {
  ensure(type == DType::F32 || type == DType::F64, "16-bit floats are widened first");
}

double FloatFormat::rounder() const { return std::ldexp(1.5, fraction_bits); }

Expr bits_of(const Expr& x) { return bitcast(x.type() == DType::F32 ? DType::I32 : DType::I64, x); }

Expr from_bits(const Expr& bits) {
  return bitcast(bits.type() == DType::I32 ? DType::F32 : DType::F64, bits);
}

Expr with_sign(const Expr& magnitude, const Expr& sign) {
  return from_bits(bits_of(magnitude) | sign_bit(sign));
}

Expr times_sign(const Expr& value, const Expr& sign) {
  return from_bits(bits_of(value) ^ sign_bit(sign));
}

Expr power_of_two(const Expr& field) {
  return from_bits(field << FloatFormat(from_bits(field).type()).fraction_bits);
}

Expr scale(const Expr& x, const Expr& field) {
  // Only the low bits matter, and AVX2 has no arithmetic shift of 64-bit lanes.
  const DType type = field.type();
  const Expr half =
      bitcast(type, bitcast(type == DType::I32 ? DType::U32 : DType::U64, field) >> 1);
  return x * power_of_two(half) * power_of_two(field - half);
}

Decomposed decompose(const Expr& x, double low) {
  const FloatFormat format(x.type());
  const Expr is_denormal = x < std::ldexp(1, 1 - format.bias);
  const Expr bits = bits_of(choose(is_denormal, x * std::ldexp(1, format.precision()), x));
  const Expr exponent = (bits - bits_of(constant(x.type(), low))) >> format.fraction_bits;
  return {from_bits(bits - (exponent << format.fraction_bits)),
          choose(is_denormal, exponent - format.precision(), exponent)};
}

Expr polynomial(const Expr& x, std::span<const double> terms) {
  Expr result = terms.back();
  for (size_t i = terms.size() - 1; i-- > 0;) result = fma(result, x, terms[i]);
  return result;
}

}  // namespace tilewright::math
