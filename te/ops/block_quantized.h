// Weights of a few bits, in blocks that each have a scale, as language models store them.
#pragma once

#include <optional>

#include "te/ops/quantize.h"

namespace tilewright::ops {

/// The first `count` codes of each row of bytes, lowest bits first. `bits` is 2, 4 or 8.
Tensor unpack_bits(const Tensor& bytes, const Index& count, int64_t bits);

struct BlockWeights {
  /// u8[N, K], and one scale for each row and block.
  Tensor levels;
  Tensor scales;
  /// One in all or one for each scale, as u8 or as floats.
  Tensor zero_points;
  int64_t block;
  /// If given, the block of each of the K columns.
  std::optional<Tensor> blocks = {};
};

/// x[..., K] times the transposed weights. With `rounds_data`, `x` may be rounded to i8 first, in
/// the same blocks, which makes the sums integers.
Tensor block_quantized_matmul(const Tensor& x, const BlockWeights& weights, bool rounds_data);

/// As `take`, but an index out of range gives zeros.
Tensor take_or_zeros(const Tensor& x, const Tensor& indices, int64_t axis);

}  // namespace tilewright::ops
