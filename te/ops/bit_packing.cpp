#include "te/ops/bit_packing.h"

#include <bit>
#include <limits>
#include <numeric>

#include "ir/error.h"

namespace tilewright::ops {
namespace {

/// The sizes that follow from a packing.
struct Format {
  Format(const Packing& packing, DType word) : word_bits(8 * byte_size(word)) {
    if (word != DType::U8 && word != DType::U32) {
      refuse("packed words are u8 or u32, not {}", to_string(word));
    }
    if (packing.radix < 2 || packing.radix > 256 || packing.group < 1) {
      refuse("the radix is {} and the group size {}; give 2 to 256, and 1 or more", packing.radix,
             packing.group);
    }
    int64_t numbers = 1;
    while (std::ssize(place_values) < packing.group) {
      if (numbers > std::numeric_limits<int64_t>::max() / packing.radix) {
        refuse("{} digits of radix {} do not fit in 63 bits; use smaller groups", packing.group,
               packing.radix);
      }
      place_values.push_back(std::exchange(numbers, numbers * packing.radix));
    }
    number_bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  [[nodiscard]] Index words_for(const Index& codes) const {
    return ceil_div(ceil_div(codes, std::ssize(place_values)) * number_bits, word_bits);
  }

  int64_t word_bits;
  int64_t number_bits = 0;
  std::vector<int64_t> place_values;
};

Expr unsigned_number(int64_t value) { return Scalar::from_integer(DType::U64, value); }

/// The element of `x` at `position` along `axis`, as u64. It is 0 past the end.
Expr field(const Tensor& x, Point at, int axis, const Index& position) {
  at[axis] = position;
  return select(position < x.shape()[axis], cast(DType::U64, x(at)), unsigned_number(0));
}

/// Takes the elements of `x` along `axis` for fields of `field_bits` in a row, and returns piece
/// `at[axis]` of that row when it is cut every `piece_bits`. Higher bits are left over above it.
Expr recut(const Tensor& x, const Point& at, int axis, int64_t field_bits, int64_t piece_bits) {
  const Index first = floor_div(at[axis] * piece_bits, field_bits);
  const Index skipped = floor_mod(at[axis] * piece_bits, field_bits);
  const int64_t most_skipped = field_bits - std::gcd(field_bits, piece_bits);
  Expr piece = field(x, at, axis, first) >> cast(DType::U64, skipped);
  for (int64_t i = 1; i * field_bits < most_skipped + piece_bits; ++i) {
    piece = piece | (field(x, at, axis, first + i) << cast(DType::U64, (i * field_bits) - skipped));
  }
  return piece;
}

Shape with_extent(Shape shape, int axis, const Index& extent) {
  shape[axis] = extent;
  return shape;
}

}  // namespace

Tensor pack_codes(const Tensor& codes, const Packing& packing, DType word) {
  expect_type(codes, DType::U8, "the codes");
  const Format format(packing, word);
  const int axis = resolve_axis(packing.axis, codes.rank());
  const Index& count = codes.shape()[axis];
  const Shape groups = with_extent(codes.shape(), axis, ceil_div(count, packing.group));
  const Tensor numbers = compute("numbers", groups, [&](const Point& at) {
    Expr number = unsigned_number(0);
    for (int64_t digit = 0; digit < packing.group; ++digit) {
      number = number + (field(codes, at, axis, (at[axis] * packing.group) + digit) *
                         unsigned_number(format.place_values[digit]));
    }
    return number;
  });
  return compute(
      "packed", with_extent(groups, axis, format.words_for(count)), [&](const Point& at) {
        return cast(word, recut(numbers, at, axis, format.number_bits, format.word_bits));
      });
}

Tensor unpack_codes(const Tensor& words, const Index& count, const Packing& packing) {
  const Format format(packing, words.type());
  const int axis = resolve_axis(packing.axis, words.rank());
  const Tensor row = conform(words, with_extent(words.shape(), axis, format.words_for(count)),
                             "the words, given the count,");
  const Expr mask = Scalar::from_bits(DType::U64, (uint64_t{1} << format.number_bits) - 1);
  const Tensor places = constant_tensor(
      "place_values", Array::of_integers(DType::U64, {packing.group}, format.place_values));
  return compute("unpacked", with_extent(words.shape(), axis, count), [&](Point at) {
    const Index digit = floor_mod(at[axis], packing.group);
    at[axis] = floor_div(at[axis], packing.group);
    const Expr number = recut(row, at, axis, format.word_bits, format.number_bits) & mask;
    return cast(DType::U8, number / places(digit) % unsigned_number(packing.radix));
  });
}

}  // namespace tilewright::ops
