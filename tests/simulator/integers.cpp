// Arithmetic and logic on integers, bits and predicates.

#include <algorithm>
#include <limits>

#include "tests/simulator/decoder.h"

namespace simulator {
namespace {

/// Sums and products are made in uint64_t, where they wrap.
template <typename T>
Routine multiply(Decoder& decoder) {
  using Wide = std::conditional_t<sizeof(T) == 8, __uint128_t, uint64_t>;
  const std::string_view part = decoder.take_any({"lo", "hi", "wide"});
  const auto with_addend = [&](const auto& product) {
    if (decoder.is("mul")) return lanewise<T, T>(decoder, product);
    return lanewise<T, T, uint64_t>(decoder,
                                    [product](T a, T b, uint64_t c) { return product(a, b) + c; });
  };
  if (part.empty() || (part == "wide" && sizeof(T) == 8)) decoder.reject();
  if (part != "hi") return with_addend([](T a, T b) { return to_bits(a) * to_bits(b); });
  return with_addend([](T a, T b) {
    return static_cast<uint64_t>(static_cast<Wide>(a) * static_cast<Wide>(b) >> (8 * sizeof(T)));
  });
}

/// What a zero divisor gives is unspecified, so it is poison.
template <typename T>
Routine divide(Decoder& decoder) {
  return lanewise<T, T>(decoder, [wants_rest = decoder.is("rem")](T a, T b) -> uint64_t {
    if (b == 0) return UINT64_MAX;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return wants_rest ? 0 : -to_bits(a);
    return to_bits(wants_rest ? a % b : a / b);
  });
}

template <typename T>
Routine compare(Decoder& decoder) {
  const std::string_view how =
      decoder.take_any({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  if (how.empty()) decoder.reject();
  const bool if_less = how == "ne" || how[0] == 'l';
  const bool if_greater = how == "ne" || how[0] == 'g' || how[0] == 'h';
  const bool if_equal = how == "eq" || how == "le" || how == "ge" || how[1] == 's';
  return comparison<T>(decoder, [=](T a, T b) {
    if (a == b) return if_equal;
    return a < b ? if_less : if_greater;
  });
}

uint64_t low_bits(uint32_t count) { return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

template <typename T>
Routine on_fields(Decoder& decoder) {
  using Bits = std::make_unsigned_t<T>;
  constexpr uint32_t kBits = 8 * sizeof(T);
  if (decoder.is("popc")) return lanewise<Bits>(decoder, [](Bits a) { return std::popcount(a); });
  if (decoder.is("clz")) return lanewise<Bits>(decoder, [](Bits a) { return std::countl_zero(a); });
  if (decoder.is("bfe")) {
    return lanewise<T, uint8_t, uint8_t>(
        decoder, [](T a, uint32_t start, uint32_t length) -> uint64_t {
          if (length == 0 || (std::is_unsigned_v<T> && start >= kBits)) return 0;
          const Type field{std::is_signed_v<T> ? Type::Kind::Signed : Type::Kind::Unsigned,
                           std::min(length, 64U)};
          return field.extend(to_bits(a >> std::min(start, kBits - 1)));
        });
  }
  if (decoder.is("bfi")) {
    return lanewise<Bits, Bits, uint8_t, uint8_t>(
        decoder, [](uint64_t a, uint64_t b, uint32_t start, uint32_t length) {
          return start >= kBits
                     ? b
                     : (b & ~(low_bits(length) << start)) | ((a & low_bits(length)) << start);
        });
  }
  decoder.reject();
}

Routine permute_bytes(Decoder& decoder) {
  return lanewise<uint32_t, uint32_t, uint32_t>(
      decoder, [](uint64_t low, uint64_t high, uint32_t picks) {
        uint64_t result = 0;
        for (unsigned i = 0; i < 4; ++i, picks >>= 4U) {
          const uint64_t byte = (((high << 32U) | low) >> (8 * (picks & 7U))) & 0xffU;
          result |= ((picks & 8U) != 0 ? (byte >> 7U) * 0xff : byte) << (8 * i);
        }
        return result;
      });
}

Routine funnel_shift(Decoder& decoder) {
  const bool goes_left = decoder.take_any({"l", "r"}) == "l";
  const bool wraps = decoder.take_any({"wrap", "clamp"}) == "wrap";
  return lanewise<uint32_t, uint32_t, uint32_t>(
      decoder, [=](uint64_t low, uint64_t high, uint32_t amount) {
        const uint32_t count = wraps ? amount % 32 : std::min(amount, 32U);
        return ((high << 32U) | low) >> (goes_left ? 32 - count : count);
      });
}

template <typename T>
Routine on_integers(Decoder& decoder) {
  constexpr uint32_t kBits = 8 * sizeof(T);
  if (decoder.is("mul") || decoder.is("mad")) return multiply<T>(decoder);
  if (decoder.is("div") || decoder.is("rem")) return divide<T>(decoder);
  if (decoder.is("setp")) return compare<T>(decoder);
  if (decoder.is("min") || decoder.is("max")) {
    const T floor = decoder.take("relu") ? 0 : std::numeric_limits<T>::min();
    return lanewise<T, T>(decoder, [floor, wants_least = decoder.is("min")](T a, T b) {
      return std::max(wants_least ? std::min(a, b) : std::max(a, b), floor);
    });
  }
  if (decoder.is("abs"))
    return lanewise<T>(decoder, [](T a) { return std::cmp_less(a, 0) ? -to_bits(a) : to_bits(a); });
  if (decoder.is("shl"))
    return lanewise<T, uint32_t>(
        decoder, [](T a, uint32_t by) { return by < kBits ? to_bits(a) << by : 0; });
  if (decoder.is("shr")) {
    return lanewise<T, uint32_t>(decoder, [](T a, uint32_t by) {
      return by < kBits || std::is_signed_v<T> ? to_bits(a >> std::min(by, kBits - 1)) : 0;
    });
  }
  return on_fields<T>(decoder);
}

}  // namespace

Routine translate_integers(Decoder& decoder, Type type) {
  using Word = uint64_t;
  if (type.kind == Type::Kind::Predicate) {
    if (decoder.is("not")) return lanewise<bool>(decoder, std::logical_not());
    if (decoder.is("and")) return lanewise<bool, bool>(decoder, std::logical_and());
    if (decoder.is("or")) return lanewise<bool, bool>(decoder, std::logical_or());
    if (decoder.is("xor")) return lanewise<bool, bool>(decoder, std::not_equal_to());
    decoder.reject();
  }
  // Readers ignore the bits above their type, so these are the same at any width.
  if (decoder.is("add")) return lanewise<Word, Word>(decoder, std::plus());
  if (decoder.is("sub")) return lanewise<Word, Word>(decoder, std::minus());
  if (decoder.is("neg")) return lanewise<Word>(decoder, std::negate());
  if (decoder.is("and")) return lanewise<Word, Word>(decoder, std::bit_and());
  if (decoder.is("or")) return lanewise<Word, Word>(decoder, std::bit_or());
  if (decoder.is("xor")) return lanewise<Word, Word>(decoder, std::bit_xor());
  if (decoder.is("not")) return lanewise<Word>(decoder, std::bit_not());
  if (decoder.is("prmt")) return permute_bytes(decoder);
  if (decoder.is("shf")) return funnel_shift(decoder);
  const bool is_signed = type.kind == Type::Kind::Signed;
  if (type.bits == 16)
    return is_signed ? on_integers<int16_t>(decoder) : on_integers<uint16_t>(decoder);
  if (type.bits == 32)
    return is_signed ? on_integers<int32_t>(decoder) : on_integers<uint32_t>(decoder);
  if (type.bits == 64)
    return is_signed ? on_integers<int64_t>(decoder) : on_integers<uint64_t>(decoder);
  decoder.reject();
}

}  // namespace simulator
