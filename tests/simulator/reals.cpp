// Arithmetic on floats. Only rounding to nearest is known, with denormals kept.

#include <cmath>

#include "tests/simulator/decoder.h"

namespace simulator {
namespace {

/// Reads operands as `Stored`, and gives `compute` values of the type `Real`.
template <typename Real, typename Stored>
struct Format {
  Type type;

  [[nodiscard]] Real read(Stored value) const {
    if constexpr (std::is_integral_v<Stored>) return real_from_bits(type, value);
    return value;
  }

  template <size_t Count>
  [[nodiscard]] Routine each(const Decoder& decoder, const auto& compute) const {
    const auto on_stored = [*this, compute](auto... values) {
      const Real result = compute(read(values)...);
      if constexpr (std::is_integral_v<Stored>) {
        return real_to_bits(type, result);
      } else {
        return result;
      }
    };
    if constexpr (Count == 1) {
      return lanewise<Stored>(decoder, on_stored);
    } else if constexpr (Count == 2) {
      return lanewise<Stored, Stored>(decoder, on_stored);
    } else {
      return lanewise<Stored, Stored, Stored>(decoder, on_stored);
    }
  }

  Routine compare(Decoder& decoder) const {
    const std::string_view how = decoder.take_any({"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu",
                                                   "ltu", "leu", "gtu", "geu", "num", "nan"});
    if (how.empty()) decoder.reject();
    const bool if_nan = how == "nan" || how.ends_with('u');
    const bool if_less = how == "num" || how.starts_with("ne") || how[0] == 'l';
    const bool if_greater = how == "num" || how.starts_with("ne") || how[0] == 'g';
    const bool if_equal = how == "num" || how[0] == 'e' || (how[0] != 'n' && how[1] == 'e');
    return comparison<Stored>(decoder, [=, *this](Stored left, Stored right) {
      const Real a = read(left);
      const Real b = read(right);
      return (a < b && if_less) || (a > b && if_greater) || (a == b && if_equal) ||
             (std::isunordered(a, b) && if_nan);
    });
  }

  /// Without .NaN, a NaN loses to any number. Minus zero is below zero. From sm_100 on, there may
  /// be three operands.
  Routine extremum(Decoder& decoder) const {
    const auto pick = [wants_least = decoder.is("min"), keeps_nan = decoder.take("NaN")](Real a,
                                                                                         Real b) {
      if (std::isunordered(a, b)) return std::isnan(a) == keeps_nan ? a : b;
      return (a < b || (a == b && std::signbit(a))) == wants_least ? a : b;
    };
    if (decoder.operand_count() == 3) return each<2>(decoder, pick);
    return each<3>(decoder, [pick](Real a, Real b, Real c) { return pick(pick(a, b), c); });
  }

  Routine translate(Decoder& decoder) const {
    if (decoder.is("setp")) return compare(decoder);
    if (decoder.is("min") || decoder.is("max")) return extremum(decoder);
    if (decoder.is("neg")) return each<1>(decoder, std::negate());
    if (decoder.is("abs")) return each<1>(decoder, [](Real a) { return std::abs(a); });
    if (decoder.is("copysign"))
      return each<2>(decoder, [](Real sign, Real a) { return std::copysign(a, sign); });
    const bool says_nearest = decoder.take("rn");
    if (decoder.is("add")) return each<2>(decoder, std::plus());
    if (decoder.is("sub")) return each<2>(decoder, std::minus());
    if (decoder.is("mul")) return each<2>(decoder, std::multiplies());
    if (!says_nearest) decoder.reject();
    if (decoder.is("fma"))
      return each<3>(decoder, [](Real a, Real b, Real c) { return std::fma(a, b, c); });
    if (decoder.is("div")) return each<2>(decoder, std::divides());
    if (decoder.is("rcp")) return each<1>(decoder, [](Real a) { return 1 / a; });
    if (decoder.is("sqrt")) return each<1>(decoder, [](Real a) { return std::sqrt(a); });
    decoder.reject();
  }
};

struct HalfFormat {
  int fraction_bits;
  int bias;

  explicit HalfFormat(Type type)
      : fraction_bits(type.kind == Type::Kind::BFloat ? 7 : 10),
        bias((1 << (14 - fraction_bits)) - 1) {}
  [[nodiscard]] uint64_t infinity() const {
    return static_cast<uint64_t>((2 * bias) + 1) << fraction_bits;
  }
};

constexpr uint64_t kHalfSign = 0x8000;

/// From sm_100 on. The last operand and the result are f32, and the others halves.
Routine mixed_precision(Decoder& decoder, Type half) {
  const auto widen = [half](uint16_t bits) {
    return static_cast<float>(real_from_bits(half, bits));
  };
  const bool says_nearest = decoder.take("rn");
  if (decoder.is("add"))
    return lanewise<uint16_t, float>(decoder, [=](uint16_t a, float c) { return widen(a) + c; });
  if (decoder.is("sub"))
    return lanewise<uint16_t, float>(decoder, [=](uint16_t a, float c) { return widen(a) - c; });
  if (!decoder.is("fma") || !says_nearest) decoder.reject();
  return lanewise<uint16_t, uint16_t, float>(
      decoder, [=](uint16_t a, uint16_t b, float c) { return std::fma(widen(a), widen(b), c); });
}

}  // namespace

double real_from_bits(Type type, uint64_t bits) {
  if (type.bits > 16) return type.bits == 32 ? from_bits<float>(bits) : from_bits<double>(bits);
  const HalfFormat format(type);
  const uint64_t magnitude = bits & (kHalfSign - 1);
  const auto field = std::max(static_cast<int>(magnitude >> format.fraction_bits), 1);
  const uint64_t units = magnitude - (static_cast<uint64_t>(field - 1) << format.fraction_bits);
  const auto unit = std::bit_cast<double>(
      static_cast<uint64_t>(1023 + field - format.bias - format.fraction_bits) << 52U);
  double value = static_cast<double>(units) * unit;
  if (magnitude >= format.infinity()) value = magnitude == format.infinity() ? INFINITY : NAN;
  return (bits & kHalfSign) != 0 ? -value : value;
}

uint64_t real_to_bits(Type type, long double value) {
  if (type.bits > 16)
    return type.bits == 32 ? to_bits(static_cast<float>(value))
                           : to_bits(static_cast<double>(value));
  if (std::isnan(value)) return kHalfSign - 1;
  const HalfFormat format(type);
  const uint64_t sign = std::signbit(value) ? kHalfSign : 0;
  if (std::isinf(value)) return sign | format.infinity();
  // Counted in the units of its binade, a value that rounds up carries into the exponent.
  const int exponent = std::max(value == 0 ? 0 : std::ilogb(value) + format.bias, 1);
  const auto units = static_cast<uint64_t>(
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits + format.bias - exponent)));
  return sign | std::min((static_cast<uint64_t>(exponent - 1) << format.fraction_bits) + units,
                         format.infinity());
}

Routine translate_reals(Decoder& decoder, Type type) {
  if (type.bits == 16 && decoder.take("f32")) return mixed_precision(decoder, type);
  if (type.bits == 16) return Format<double, uint16_t>{type}.translate(decoder);
  return type.bits == 32 ? Format<float, float>{type}.translate(decoder)
                         : Format<double, double>{type}.translate(decoder);
}

}  // namespace simulator
