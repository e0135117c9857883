#include "ir/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/error.h"
#include "ir/interval.h"

namespace tilewright {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int bit_size(DType type) { return 8 * byte_size(type); }
uint64_t mask_of(DType type) { return ~uint64_t{0} >> (64 - bit_size(type)); }

/// The two 16-bit formats differ only in where the exponent field ends.
struct HalfFormat {
  explicit HalfFormat(DType type)
      : fraction_bits(type == DType::F16 ? 10 : 7), bias(type == DType::F16 ? 15 : 127) {}

  [[nodiscard]] uint64_t infinity() const { return in_exponent_field((2 * bias) + 1); }

  [[nodiscard]] uint64_t in_exponent_field(int value) const {
    return static_cast<uint64_t>(value) << fraction_bits;
  }

  [[nodiscard]] uint64_t encode(double value) const {
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return sign | infinity() | (uint64_t{1} << (fraction_bits - 1));
    if (std::isinf(value)) return sign | infinity();
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    const auto steps = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
    // The leading bit of `steps` lands in the exponent field, as does a carry from rounding.
    return sign | std::min(in_exponent_field(exponent + bias - 1) + steps, infinity());
  }

  [[nodiscard]] double decode(uint64_t bits) const {
    const uint64_t magnitude = bits & 0x7fffU;
    const int field = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const uint64_t steps = magnitude - in_exponent_field(field - 1);
    double value = std::ldexp(static_cast<double>(steps), field - bias - fraction_bits);
    if (magnitude >= infinity()) value = magnitude == infinity() ? kInfinity : kNan;
    return (bits & 0x8000U) != 0 ? -value : value;
  }

  int fraction_bits;
  int bias;
};

double on_reals(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Min: return a < b || std::isnan(a) ? a : b;
    case Op::Max: return a > b || std::isnan(a) ? a : b;
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Exp: return std::exp(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log2: return std::log2(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Pow: return std::pow(a, b);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return a < 0 ? std::exp(a) / (1 + std::exp(a)) : 1 / (1 + std::exp(-a));
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Fmod: return std::fmod(a, b);
    default: internal_error("not an operation on floats");
  }
}

/// Works on extended bit patterns. The caller wraps the result to the type.
uint64_t on_integers(Op op, DType type, uint64_t a, uint64_t b) {
  const bool has_sign = is_signed(type);
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  const bool is_less = has_sign ? signed_a < signed_b : a < b;
  if ((op == Op::Div || op == Op::Mod) && b == 0) return 0;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return has_sign ? floor_div(signed_a, signed_b) : a / b;
    case Op::Mod: return has_sign ? floor_mod(signed_a, signed_b) : a % b;
    case Op::Min: return is_less ? a : b;
    case Op::Max: return is_less ? b : a;
    case Op::Neg: return -a;
    case Op::Abs: return has_sign && signed_a < 0 ? -a : a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return type == DType::Bool ? a ^ 1U : ~a;
    case Op::Popcount: return std::popcount(a & mask_of(type));
    case Op::ShiftLeft: return b < 64 ? a << b : 0;
    case Op::ShiftRight:
      if (has_sign) return signed_a >> std::min<uint64_t>(b, 63);
      return b < 64 ? a >> b : 0;
    default: internal_error("not an operation on integers");
  }
}

template <typename T>
bool holds(Op op, T a, T b) {
  switch (op) {
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    default: return a <= b;
  }
}

bool holds(Op op, const Scalar& a, const Scalar& b) {
  if (is_float(a.type())) return holds(op, a.real(), b.real());
  return is_signed(a.type()) ? holds(op, a.integer(), b.integer()) : holds(op, a.bits(), b.bits());
}

double fused_multiply_add(DType type, double a, double b, double c) {
  if (type == DType::F64) return std::fma(a, b, c);
  return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
}

Scalar element_of(const Scalar& word, DType type, int position) {
  const int width = 8 * byte_size(type);
  return Scalar::from_bits(type, (word.bits() >> (position * width)) & ((1U << width) - 1));
}

Scalar pack(DType word, std::span<const Scalar> elements) {
  const size_t width = size_t{8} * byte_size(elements.front().type());
  uint64_t bits = 0;
  for (size_t i = 0; i < elements.size(); ++i)
    bits |= (elements[i].bits() & ((1U << width) - 1)) << (i * width);
  return Scalar::from_bits(word, bits);
}

Scalar dot_product(Op op, DType result, const Scalar& a, const Scalar& b) {
  const auto [first, second] = element_types(op);
  double total = 0;
  for (int i = 0; i < byte_size(a.type()) / byte_size(first); ++i)
    total += element_of(a, first, i).real() * element_of(b, second, i).real();
  return is_float(result) ? Scalar::from_real(result, total)
                          : Scalar::from_integer(result, static_cast<int64_t>(total));
}

}  // namespace

std::string_view to_string(Op op) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"+",         "-",         "*",         "/",       "%",        "min",         "max",
       "-",         "abs",       "fma",       "==",      "!=",       "<",           "<=",
       "&&",        "||",        "xor",       "!",       "<<",       ">>",          "popcount",
       "select",    "select",    "cast",      "bitcast", "pack",     "widen_bytes", "dot_u8_i8",
       "dot_small", "dot_i8_i8", "dot_u8_u8", "dot_i16", "dot_bf16", "sqrt",        "floor",
       "ceil",      "round",     "trunc",     "exp",     "exp2",     "expm1",       "log",
       "log2",      "log1p",     "pow",       "tanh",    "sigmoid",  "erf",         "sin",
       "cos",       "atan",      "atan2",     "fmod"});
  static_assert(kNames.size() == static_cast<size_t>(Op::Fmod) + 1);
  return kNames.at(static_cast<size_t>(op));
}

Scalar Scalar::from_real(DType type, double value) {
  if (type == DType::F32) return {type, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (type == DType::F64) return {type, std::bit_cast<uint64_t>(value)};
  if (is_half(type)) return {type, HalfFormat(type).encode(value)};
  if (type == DType::Bool) return {type, value != 0 ? 1U : 0U};
  if (std::isnan(value)) return {type, 0};
  if (value <= lowest(type).real()) return lowest(type);
  if (value >= highest(type).real()) return highest(type);
  return {type, value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                          : static_cast<uint64_t>(value)};
}

Scalar Scalar::from_integer(DType type, int64_t value) {
  return Scalar(DType::I64, static_cast<uint64_t>(value)).cast(type);
}

Scalar Scalar::from_bits(DType type, uint64_t bits) {
  bits &= mask_of(type);
  if (type == DType::Bool) return {type, bits != 0 ? 1U : 0U};
  const bool is_negative = is_signed(type) && (bits >> (bit_size(type) - 1)) != 0;
  return {type, is_negative ? bits | ~mask_of(type) : bits};
}

Scalar Scalar::read(DType type, const std::byte* memory) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bits = 0;
  std::memcpy(&bits, memory, byte_size(type));
  return from_bits(type, bits);
}

void Scalar::write(std::byte* memory) const { std::memcpy(memory, &payload_, byte_size(type_)); }

Scalar Scalar::lowest(DType type) {
  if (is_float(type)) return from_real(type, -kInfinity);
  return from_bits(type, is_signed(type) ? ~(mask_of(type) >> 1U) : 0);
}

Scalar Scalar::highest(DType type) {
  if (is_float(type)) return from_real(type, kInfinity);
  return from_bits(type, is_signed(type) ? mask_of(type) >> 1U : mask_of(type));
}

double Scalar::real() const {
  if (type_ == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(payload_));
  if (type_ == DType::F64) return std::bit_cast<double>(payload_);
  if (is_half(type_)) return HalfFormat(type_).decode(payload_);
  return is_signed(type_) ? static_cast<double>(integer()) : static_cast<double>(payload_);
}

int64_t Scalar::integer() const {
  return static_cast<int64_t>(is_float(type_) ? cast(DType::I64).payload_ : payload_);
}

uint64_t Scalar::bits() const { return payload_ & mask_of(type_); }

Scalar Scalar::cast(DType type) const {
  if (type == type_) return *this;
  if (type == DType::F32 && !is_float(type_)) {  // Through a double it would round twice.
    return from_real(
        type, is_signed(type_) ? static_cast<float>(integer()) : static_cast<float>(payload_));
  }
  if (is_float(type) || is_float(type_)) return from_real(type, real());
  return from_bits(type, type == DType::Bool ? static_cast<uint64_t>(is_true()) : payload_);
}

std::array<DType, 2> element_types(Op dot) {
  switch (dot) {
    case Op::DotU8I8:
    case Op::DotSmall: return {DType::U8, DType::I8};
    case Op::DotI8I8: return {DType::I8, DType::I8};
    case Op::DotU8U8: return {DType::U8, DType::U8};
    case Op::DotI16: return {DType::I16, DType::I16};
    case Op::DotBf16: return {DType::BF16, DType::BF16};
    default: internal_error("only a dot product has element types");
  }
}

Scalar evaluate(Op op, DType result, std::span<const Scalar> operands) {
  const Scalar& a = operands.front();
  const Scalar& b = operands[std::min<size_t>(1, operands.size() - 1)];
  if (op == Op::Cast) return a.cast(result);
  if (op == Op::Bitcast) return Scalar::from_bits(result, a.bits());
  if (op == Op::Pack) return pack(result, operands);
  if (op == Op::WidenBytes) {
    const auto wide = [&](int position) {
      return element_of(a, DType::I8, position).cast(DType::I16);
    };
    return pack(result, std::array{wide(0), wide(1)});
  }
  if (is_dot(op)) return dot_product(op, result, a, b);
  if (op == Op::Choose || op == Op::Select) return operands[a.is_true() ? 1 : 2];
  if (is_comparison(op)) return Scalar::from_bits(result, holds(op, a, b) ? 1 : 0);
  if (op == Op::Fma) {
    return Scalar::from_real(result,
                             fused_multiply_add(result, a.real(), b.real(), operands[2].real()));
  }
  if (is_float(result)) return Scalar::from_real(result, on_reals(op, a.real(), b.real()));
  return Scalar::from_bits(result, on_integers(op, result, a.integer(), b.integer()));
}

}  // namespace tilewright
