#include "te/ops/random.h"

#include <cmath>
#include <numbers>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright::ops {
namespace {

/// The words for the element `at`. An element that needs more has several `draws`.
RandomWords words_at(const Tensor& key, const Point& at, const Shape& shape, int draw = 0,
                     int draws = 1) {
  const Expr position = (ravel(at, shape) * draws) + draw;
  return threefry({key(0), key(1)}, {cast(DType::U32, position), cast(DType::U32, position >> 32)});
}

Expr joined(const RandomWords& words) {
  return cast(DType::U64, words[0]) << 32 | cast(DType::U64, words[1]);
}

/// In [0, 1), in the working type, with no more bits than `type` holds.
Expr unit_value(const RandomWords& words, DType type) {
  if (type == DType::F64) return cast(type, cast(DType::I64, joined(words) >> 11)) * 0x1p-53;
  const int half_bits = type == DType::F16 ? 11 : 8;
  const int bits = is_half(type) ? half_bits : 24;
  return cast(DType::F32, cast(DType::I32, words[0] >> (32 - bits))) * std::ldexp(1.0, -bits);
}

/// In (0, 1), so that its logarithm is finite and not 0.
Expr open_unit_value(const Expr& word, DType type) {
  const int bits = type == DType::F64 ? 31 : 23;
  return (cast(type, cast(DType::I32, word >> (32 - bits))) + 0.5) * std::ldexp(1.0, -bits);
}

/// The method of Box and Muller.
Expr normal_value(const RandomWords& words, DType type) {
  const Expr radius = tilewright::sqrt(-2 * tilewright::log(open_unit_value(words[0], type)));
  return radius * tilewright::cos(open_unit_value(words[1], type) * std::numbers::pi);
}

void expect_floats(DType type) {
  if (!is_float(type)) refuse("these random numbers are floats, not {}", to_string(type));
}

}  // namespace

RandomWords threefry(const RandomWords& key, const RandomWords& counter) {
  constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int kParity = 0x1BD11BDA;
  constexpr int kRounds = 20;
  const std::array keys{key[0], key[1], key[0] ^ key[1] ^ kParity};
  Expr a = counter[0] + keys[0];
  Expr b = counter[1] + keys[1];
  for (int round = 0; round < kRounds; ++round) {
    const int bits = kRotations[round % 8];
    a = a + b;
    b = (b << bits | b >> (32 - bits)) ^ a;
    if (round % 4 != 3) continue;
    const int injection = (round / 4) + 1;
    a = a + keys[injection % 3];
    b = b + (keys[(injection + 1) % 3] + injection);
  }
  return {a, b};
}

Tensor random_key(const RandomWords& key, const RandomWords& counter) {
  const RandomWords words = threefry(key, counter);
  return compute("key", {2}, [&](const Index& i) { return choose(i < 1, words[0], words[1]); });
}

Tensor random_uniform(const Tensor& key, const Shape& shape, DType type, double low, double high) {
  expect_floats(type);
  return compute("uniform", shape, [&](const Point& at) {
    return cast(type, (unit_value(words_at(key, at, shape), type) * (high - low)) + low);
  });
}

Tensor random_integers(const Tensor& key, const Shape& shape, const Expr& low, const Expr& high) {
  const auto wide = [](const Expr& value) { return cast(DType::U64, value); };
  return compute("uniform", shape, [&](const Point& at) {
    const Expr offset = joined(words_at(key, at, shape)) % (wide(high) - wide(low));
    return require(low < high, cast(low.type(), wide(low) + offset),
                   "there is no integer to draw; the lower limit must be below the upper");
  });
}

Tensor random_normal(const Tensor& key, const Shape& shape, DType type, double mean,
                     double deviation) {
  expect_floats(type);
  return compute("normal", shape, [&](const Point& at) {
    return cast(type,
                (normal_value(words_at(key, at, shape), working_type(type)) * deviation) + mean);
  });
}

Tensor truncated_normal(const Tensor& key, const Shape& shape, DType type) {
  constexpr int kDraws = 6;  // All of them miss less than once in 10^8 times, and then it gives 0.
  expect_floats(type);
  return compute("truncated", shape, [&](const Point& at) {
    Expr value = constant(working_type(type), 0);
    for (int draw = 0; draw < kDraws; ++draw) {
      const Expr drawn = normal_value(words_at(key, at, shape, draw, kDraws), value.type());
      value = choose(tilewright::abs(drawn) < 2, drawn, value);
    }
    return cast(type, value);
  });
}

Tensor bernoulli(const Tensor& key, const Tensor& probabilities, DType type) {
  expect_float(probabilities, "the probabilities");
  const Shape& shape = probabilities.shape();
  return compute("drawn", shape, [&](const Point& at) {
    const Expr probability = widen(probabilities(at));
    return cast(type, unit_value(words_at(key, at, shape), probability.type()) < probability);
  });
}

/// The largest of the logits, each with Gumbel noise added, is a draw from their softmax.
Tensor multinomial(const Tensor& key, const Tensor& logits, const Index& count, DType type) {
  expect_float(logits, "the logits");
  expect_rank(logits, 2, "the logits");
  if (!is_signed(type)) refuse("classes are i32 or i64, not {}", to_string(type));
  const Shape draws{logits.shape()[0], count, logits.shape()[1]};
  const Var option("c", draws.back());
  return compute("drawn", {draws[0], count}, [&](const Index& row, const Index& sample) {
    const Expr logit = widen(logits(row, option));
    const Expr unit = open_unit_value(words_at(key, {row, sample, option}, draws)[0], logit.type());
    return cast(type, argmax({option}, logit - tilewright::log(-tilewright::log(unit))));
  });
}

Dropped dropout(const Tensor& key, const Tensor& x, const Expr& ratio) {
  expect_float(x, "the input");
  const Expr share = cast(working_type(x.type()), ratio);
  const Tensor mask = compute("kept", x.shape(), [&](const Point& at) {
    return unit_value(words_at(key, at, x.shape()), DType::F32) >= cast(DType::F32, ratio);
  });
  const Tensor result = compute("dropped", x.shape(), [&](const Point& at) {
    return cast(x.type(), choose(mask(at), widen(x(at)) / (1 - share), 0));
  });
  return {result, mask};
}

}  // namespace tilewright::ops
