// Moves, selections and conversions.

#include <algorithm>
#include <cmath>

#include "tests/simulator/decoder.h"

namespace simulator {
namespace {

using Word = uint64_t;

/// One side may be several registers, lowest bits first.
Routine move(Decoder& decoder) {
  const Type type = decoder.take_type();
  const std::vector<Register> to = decoder.registers(0);
  const std::vector<Register> from = decoder.registers(1);
  if (to.size() == from.size()) return lanewise<Word>(decoder, [](Word a) { return a; });
  const Type part{Type::Kind::Bits,
                  type.bits / static_cast<unsigned>(std::max(to.size(), from.size()))};
  return [=](Warp& warp) {
    warp.for_each_lane([&](unsigned lane) {
      Word whole = 0;
      for (size_t i = 0; i < from.size(); ++i) {
        const Word value = warp.registers[from[i]][lane];
        whole |= (from.size() > 1 ? part.extend(value) : value) << (i * part.bits);
      }
      for (size_t i = 0; i < to.size(); ++i) warp.registers[to[i]][lane] = whole >> (i * part.bits);
    });
  };
}

long double value_of(Type type, Word bits) {
  if (type.is_real()) return real_from_bits(type, bits);
  const Word wide = type.extend(bits);
  return type.kind == Type::Kind::Signed ? static_cast<long double>(static_cast<int64_t>(wide))
                                         : static_cast<long double>(wide);
}

Word saturated(Type type, long double value) {
  const bool is_signed = type.kind == Type::Kind::Signed;
  const long double end = std::ldexp(1.0L, static_cast<int>(type.bits) - (is_signed ? 1 : 0));
  value = std::clamp(value, is_signed ? -end : 0, end - 1);
  return is_signed ? static_cast<Word>(static_cast<int64_t>(value)) : static_cast<Word>(value);
}

long double whole_number(long double value, char direction) {
  switch (direction) {
    case 'n': return std::nearbyint(value);
    case 'z': return std::trunc(value);
    case 'm': return std::floor(value);
    default: return std::ceil(value);
  }
}

Routine convert_pair(Decoder& decoder, Type to) {
  decoder.require({"rn"});
  return lanewise<float, float>(decoder, [to](float high, float low) {
    return (real_to_bits(to, high) << 16U) | real_to_bits(to, low);
  });
}

Routine convert(Decoder& decoder) {
  const Type from = decoder.take_type();
  if (decoder.take("f16x2")) return convert_pair(decoder, {Type::Kind::Float, 16});
  if (decoder.take("bf16x2")) return convert_pair(decoder, {Type::Kind::BFloat, 16});
  if (decoder.take("tf32")) {
    decoder.require({"rna"});
    return lanewise<float>(decoder, [](float a) {
      return (to_bits(a) + (std::isfinite(a) ? 0x1000 : 0)) &
             (std::isnan(a) ? ~Word{0} : ~Word{0x1fff});
    });
  }
  const Type to = decoder.take_type();
  if (!from.is_real() && !to.is_real()) {
    if (decoder.take("sat"))
      return lanewise<Word>(decoder, [=](Word a) { return saturated(to, value_of(from, a)); });
    return lanewise<Word>(decoder, [=](Word a) { return to.extend(from.extend(a)); });
  }
  const std::string_view rounding = decoder.take_any({"rni", "rzi", "rmi", "rpi"});
  if (rounding.empty()) {
    const bool is_exact = from.is_real() && to.bits > from.bits;
    if (!to.is_real() || (!decoder.take("rn") && !is_exact)) decoder.reject();
    return lanewise<Word>(decoder, [=](Word a) { return real_to_bits(to, value_of(from, a)); });
  }
  return lanewise<Word>(decoder, [=, direction = rounding[1]](Word a) {
    const long double value = whole_number(value_of(from, a), direction);
    if (to.is_real()) return real_to_bits(to, value);
    if (!std::isnan(value)) return saturated(to, value);
    return from.bits == 64 || to.bits == 64 ? to.extend(Word{1} << (to.bits - 1)) : 0;
  });
}

Routine convert_address(Decoder& decoder) {
  decoder.require({"u64"});
  const bool is_to_space = decoder.take("to");
  const std::string_view space = decoder.take_any({"global", "shared", "local"});
  if (space.empty()) decoder.reject();
  Word window = 0;  // A global address is a generic one already.
  if (space != "global") window = space == "shared" ? kSharedWindow : kLocalWindow;
  return lanewise<Word>(decoder,
                        [shift = is_to_space ? -window : window](Word a) { return a + shift; });
}

}  // namespace

Routine translate_move(Decoder& decoder) {
  if (decoder.is("mov")) return move(decoder);
  if (decoder.is("cvt")) return convert(decoder);
  if (decoder.is("cvta")) return convert_address(decoder);
  if (!decoder.is("selp")) return nullptr;
  decoder.take_type();
  return lanewise<Word, Word, bool>(
      decoder, [](Word a, Word b, bool wants_first) { return wants_first ? a : b; });
}

}  // namespace simulator
