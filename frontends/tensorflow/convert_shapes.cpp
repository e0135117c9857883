// Operators that rearrange, join, split or pad.
#include <algorithm>

#include "frontends/shared_converters.h"
#include "frontends/tensorflow/converters.h"
#include "frontends/tensorflow/paddings.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/matmul.h"
#include "te/ops/pad.h"
#include "te/ops/reshape.h"
#include "te/ops/slice.h"
#include "te/ops/strict_slice.h"

namespace tilewright::tensorflow {
namespace {

/// A dense layer on a sequence is Reshape, MatMul, then `call`. Without the reshapes, the stages
/// that follow read the product pointwise, and so join its kernel.
std::optional<Tensor> recover_dense(Call& call, const Shape& shape) {
  std::optional<Call> product = call.producer(0);
  if (!is(product, "MatMul") || product->flag("transpose_a") || product->flag("transpose_b")) {
    return std::nullopt;
  }
  std::optional<Call> flatten = product->producer(0);
  if (!is(flatten, "Reshape")) return std::nullopt;
  const Tensor x = flatten->input(0);
  const Tensor weights = product->input(1);
  Shape rows = x.shape();
  if (rows.empty() || rows.back() != weights.shape()[0]) return std::nullopt;
  rows.back() = weights.shape()[1];
  return rows == shape ? std::optional(ops::matmul(x, weights)) : std::nullopt;
}

Tensor reshape(Call& call) {
  const Tensor reshaped = ops::dynamic_reshape(call.input(0), call.values(1, "shape"));
  return recover_dense(call, reshaped.shape()).value_or(reshaped);
}

Tensor squeeze(Call& call) {
  const Tensor x = call.input(0);
  const ops::Axes axes = call.integers("squeeze_dims", ops::Axes());
  if (!axes.empty()) return ops::squeeze(x, axes);
  return call.builder().loose_axes.squeeze_all(x);
}

Tensor broadcast_to(Call& call) {
  const Shape shape = ops::sizes_from("size", call.values(1, "shape"));
  return ops::expand(ops::conform_broadcast(call.input(0), shape, "the input"), shape);
}

Tensor tile(Call& call) {
  return ops::tile(call.input(0), ops::sizes_from("repeats", call.values(1, "multiples"), 2));
}

Tensor concat_with_axis_first(Call& call) {
  return ops::concat(call.inputs(1, call.input_count()), call.number(0, "concat_dim"));
}

Tensor concat_with_axis_last(Call& call) {
  const size_t last = std::max<size_t>(call.input_count(), 2) - 1;
  return ops::concat(call.inputs(0, last), call.number(last, "axis"));
}

Tensor pack(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const auto with_axis = [&](const Tensor& part) { return ops::unsqueeze(part, {axis}); };
  return ops::concat(map_each(call.all_inputs(), with_axis), axis);
}

int64_t count_parts(const Call& call, const std::string& attribute) {
  const int64_t count = call.integer(attribute);
  if (count >= 1 && count <= kMostResults) return count;
  refuse("'{}' is {}; give a number from 1 to {}", attribute, count, kMostResults);
}

Results unpack(Call& call) {
  const Tensor x = call.input(0);
  const int axis = ops::resolve_axis(call.integer("axis", 0), x.rank());
  const int64_t count = count_parts(call, "num");
  Shape shape = x.shape();
  shape[axis] = count;
  const Tensor whole = ops::conform(x, shape, "to give 'num' parts, the input");
  return map_each(ops::axis_range(0, static_cast<int>(count)),
                  [&](int64_t i) { return ops::take(whole, Index(i), axis); });
}

Results split_evenly(Call& call) {
  const Tensor x = call.input(1);
  const int axis = ops::resolve_axis(call.number(0, "split_dim"), x.rank());
  const int64_t count = count_parts(call, "num_split");
  return ops::split(x, Shape(count, floor_div(x.shape()[axis], count)), axis);
}

/// One size may be -1, for what the others leave.
Results split_by_sizes(Call& call) {
  const Tensor x = call.input(0);
  const int axis = ops::resolve_axis(call.number(2, "split_dim"), x.rank());
  const int64_t count = count_parts(call, "num_split");
  std::vector<Expr> sizes = call.values(1, "size_splits", count);
  Expr rest = x.shape()[axis] - 1;  // The -1 is subtracted with the others.
  for (const Expr& size : sizes) rest = rest - ops::within_reach(size);
  for (Expr& size : sizes) {
    if (size.is(-1) || ops::depends_on_data(size)) size = choose(equal(size, -1), rest, size);
  }
  return ops::split(x, ops::sizes_from("part", sizes, estimate(x.shape()[axis]) / count), axis);
}

Tensor reverse(Call& call) {
  return ops::slice(call.input(0), map_each(call.numbers(1, "axis"), [](int64_t axis) {
                      return ops::SliceRange{axis, ops::kBeyondAnyAxis, -ops::kBeyondAnyAxis, -1};
                    }));
}

Tensor roll(Call& call) {
  const Tensor x = call.input(0);
  const ops::Axes axes = call.numbers(2, "axis");
  const std::vector<Index> shifts =
      ops::offsets_from("shift", call.values(1, "shift", axes.size()));
  return compute("rolled", x.shape(), [&](ops::Point at) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const int axis = ops::resolve_axis(axes[i], x.rank());
      at[axis] = floor_mod(at[axis] - shifts[i], x.shape()[axis]);
    }
    return x(at);
  });
}

std::vector<Index> pads_of(Call& call) {
  const int rank = call.input(0).rank();
  return read_paddings(call, 1, rank, 0, rank);
}

Tensor pad_with_value(Call& call) {
  const Tensor x = call.input(0);
  return ops::pad(x, pads_of(call), ops::PadMode::Constant,
                  call.scalar(2, "constant_values", x.type()));
}

Tensor mirror_pad(Call& call) {
  if (call.choice("mode", {"REFLECT", "SYMMETRIC"}) == "SYMMETRIC") {
    return ops::pad_symmetric(call.input(0), pads_of(call));
  }
  return ops::pad(call.input(0), pads_of(call), ops::PadMode::Reflect);
}

Tensor depth_to_space(Call& call) {
  return call.to_own_format(
      ops::depth_to_space(call.to_channels_first(call.input(0)), call.integer("block_size")));
}

Tensor space_to_depth(Call& call) {
  return call.to_own_format(
      ops::space_to_depth(call.to_channels_first(call.input(0)), call.integer("block_size")));
}

}  // namespace

Converters shape_converters() {
  return {
      {"BroadcastTo", broadcast_to},
      {"Concat", concat_with_axis_first},
      {"ConcatV2", concat_with_axis_last},
      {"DepthToSpace", depth_to_space},
      {"ExpandDims",
       [](Call& call) { return ops::unsqueeze(call.input(0), {call.number(1, "dim")}); }},
      {"MirrorPad", mirror_pad},
      {"Pack", pack},
      {"Pad", [](Call& call) { return ops::pad(call.input(0), pads_of(call)); }},
      {"PadV2", pad_with_value},
      {"Reshape", reshape},
      {"ReverseV2", reverse},
      {"Roll", roll},
      {"SpaceToDepth", space_to_depth},
      {"Split", split_evenly},
      {"SplitV", split_by_sizes},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose",
       [](Call& call) { return ops::transpose(call.input(0), call.numbers(1, "perm")); }},
      {"Unpack", unpack},
  };
}

}  // namespace tilewright::tensorflow
