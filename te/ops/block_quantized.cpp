#include "te/ops/block_quantized.h"

#include "ir/error.h"
#include "ir/support.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"
#include "te/ops/indices.h"
#include "te/ops/matmul.h"
#include "te/quantization.h"

namespace tilewright::ops {
namespace {

Tensor real_weights(const BlockWeights& weights) {
  const Index& blocks = weights.scales.shape()[1];
  return compute("weights", weights.levels.shape(), [&](const Index& row, const Index& column) {
    const Index block = weights.blocks ? checked_index((*weights.blocks)(column), blocks,
                                                       "a group index is out of range")
                                       : floor_div(column, weights.block);
    const Expr scale = widen(weights.scales(row, block));
    return cast(weights.scales.type(),
                Dequantization{weights.levels(row, column),
                               read_broadcast(weights.zero_points, {row, block}), scale}
                    .value());
  });
}

/// `x` as it is after a round trip through i8. The largest magnitude of each block becomes 127.
Tensor rounded_in_blocks(const Tensor& x, int64_t length) {
  constexpr double kLargestLevel = 127;
  Shape shape = x.shape();
  shape.back() = floor_div(shape.back(), length);
  const Tensor scales = compute("data_scales", shape, [&](Point at) {
    const Var k("k", length);
    at.back() = (at.back() * length) + k;
    return maximum({k}, abs(x(at))) * (1 / kLargestLevel);
  });
  const Tensor inverses =
      compute("data_inverses", shape, [&](const Point& at) { return 1 / scales(at); });
  const Tensor levels = compute("data_levels", x.shape(), [&](const Point& at) {
    Point block = at;
    block.back() = floor_div(at.back(), length);
    return Rounding{x(at) * inverses(block), constant(DType::I8, 0)}.value();
  });
  return dequantize(levels, {.scale = scales, .axis = -1, .block = length}, x.type());
}

}  // namespace

Tensor unpack_bits(const Tensor& bytes, const Index& count, int64_t bits) {
  if (bits != 2 && bits != 4 && bits != 8) refuse("the codes have {} bits; use 2, 4 or 8", bits);
  expect_type(bytes, DType::U8, "a tensor of packed codes");
  expect_least_rank(bytes, 1, "a tensor of packed codes");
  const int64_t per_byte = 8 / bits;
  Shape shape = bytes.shape();
  shape.back() = count;
  return compute("codes", shape, [&](Point at) {
    const Expr shift = cast(DType::U8, floor_mod(at.back(), per_byte) * bits);
    at.back() = floor_div(at.back(), per_byte);
    return (bytes(at) >> shift) & ((1 << bits) - 1);
  });
}

Tensor block_quantized_matmul(const Tensor& x, const BlockWeights& weights, bool rounds_data) {
  expect_float(x, "the input");
  expect_least_rank(x, 1, "the input");
  expect_type(weights.scales, x.type(), "the scales, like the input,");
  const Index& depth = weights.levels.shape()[1];
  Shape shape = x.shape();
  shape.back() = depth;
  Tensor data = conform(x, shape, "the input");
  const bool has_integer_sums = x.type() == DType::F32 && !weights.blocks &&
                                weights.zero_points.type() == DType::U8 &&
                                floor_mod(depth, weights.block) == 0;
  if (rounds_data && has_integer_sums) data = rounded_in_blocks(data, weights.block);
  return gemm(data, real_weights(weights), std::nullopt, {.transpose_b = true});
}

Tensor take_or_zeros(const Tensor& x, const Tensor& indices, int64_t axis) {
  expect_indices(indices);
  const int place = resolve_axis(axis, x.rank());
  const Index& extent = x.shape()[place];
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + place), indices.shape().begin(), indices.shape().end());
  return compute("taken", shape, [&](Point at) {
    const auto first = at.begin() + place;
    const Expr index = as_i64(indices(Point(first, first + indices.rank())));
    Expr is_inside = true;
    const Index position = position_on(x, place, choose(index < 0, index + Expr(extent), index),
                                       BadIndices::Skip, is_inside);
    at.insert(at.erase(first, first + indices.rank()), position);
    return select(is_inside, x(at), constant(x.type(), 0));
  });
}

}  // namespace tilewright::ops
