// Random numbers from a counter-based generator: Threefry-2x32 with 20 rounds (Salmon et al.,
// 2011).
//
// An element is a function of a key and of its own position, so it is the same under any schedule
// and thread count. The generator only adds, rotates and xors, and so runs in vectors. A key is a
// tensor of two u32.
#pragma once

#include <array>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// Two u32 values.
using RandomWords = std::array<Expr, 2>;

RandomWords threefry(const RandomWords& key, const RandomWords& counter);
/// A key that is independent of `key`, and of those for other counters.
Tensor random_key(const RandomWords& key, const RandomWords& counter);

/// Floats from `low` up to `high`.
Tensor random_uniform(const Tensor& key, const Shape& shape, DType type, double low = 0,
                      double high = 1);
/// Integers from `low` up to but excluding `high`, which have the type of the result.
Tensor random_integers(const Tensor& key, const Shape& shape, const Expr& low, const Expr& high);
Tensor random_normal(const Tensor& key, const Shape& shape, DType type, double mean = 0,
                     double deviation = 1);
/// A standard normal distribution without what lies beyond 2 on either side.
Tensor truncated_normal(const Tensor& key, const Shape& shape, DType type);

/// 1 with each of `probabilities`, and else 0.
Tensor bernoulli(const Tensor& key, const Tensor& probabilities, DType type);
/// For each row of `logits` [rows, classes], `count` classes that are drawn from their softmax.
Tensor multinomial(const Tensor& key, const Tensor& logits, const Index& count, DType type);

struct Dropped {
  Tensor result;
  /// True where an element is kept.
  Tensor mask;
};

/// Zeroes each element with the probability `ratio`, and scales the others to keep the mean.
Dropped dropout(const Tensor& key, const Tensor& x, const Expr& ratio);

}  // namespace tilewright::ops
