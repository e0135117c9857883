#include "te/ops/reshape.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/broadcast.h"
#include "te/ops/window.h"

namespace tilewright::ops {
namespace {

std::vector<Index> part(const std::vector<Index>& all, size_t first, size_t end) {
  return {all.begin() + static_cast<int64_t>(first), all.begin() + static_cast<int64_t>(end)};
}

/// The place in `from` that has the same row-major position as `at` in `to`. Runs of axes with
/// equal element counts are matched on their own, which leaves the fewest divisions.
Point same_position(const Point& at, const Shape& to, const Shape& from) {
  Point source;
  size_t done = 0;
  const auto match_up_to = [&](size_t to_end, size_t from_end) {
    const Index position = ravel(part(at, done, to_end), part(to, done, to_end));
    append(source, unravel(position, part(from, source.size(), from_end)));
    done = to_end;
  };
  for (size_t to_end = 1; to_end < to.size(); ++to_end) {
    const Index count = element_count(part(to, done, to_end));
    for (size_t from_end = source.size() + 1; from_end < from.size(); ++from_end) {
      if (element_count(part(from, source.size(), from_end)) != count) continue;
      match_up_to(to_end, from_end);
      break;
    }
  }
  match_up_to(to.size(), from.size());
  return source;
}

void infer_open_size(Shape& shape, const Tensor& x) {
  const auto is_invalid = [](const Index& size) { return prove_at_most(size, -2); };
  if (std::ranges::count(shape, Index(-1)) > 1 || std::ranges::any_of(shape, is_invalid)) {
    refuse("cannot reshape to {}; sizes are zero or more, and at most one may be -1",
           to_string(shape));
  }
  const auto open = std::ranges::find(shape, Index(-1));
  if (open == shape.end()) return;
  if (contains(shape, Index(0))) {
    refuse("in the shape {}, any size would do for -1; give it as a number", to_string(shape));
  }
  *open = 1;
  *open = floor_div(element_count(x.shape()), element_count(shape));
}

void check_block(const Tensor& x, int64_t block) {
  expect_rank(x, 4, "the input");
  if (block < 1) refuse("the block size is {}; it must be 1 or more", block);
}

/// `x`, with `axis` known to be a multiple of `factor`.
Tensor divisible(const Tensor& x, int axis, const Index& factor) {
  Shape shape = x.shape();
  shape[axis] = floor_div(shape[axis], factor) * factor;
  if (certainly_differ(shape[axis], x.shape()[axis])) {
    refuse("axis {} of {} must be a multiple of {}; pad it, or change the block size", axis,
           type_of(x), to_string(factor));
  }
  return conform(x, shape, "the input");
}

}  // namespace

Tensor reshape(const Tensor& x, Shape shape) {
  const std::string target = to_string(shape);
  infer_open_size(shape, x);
  if (shape == x.shape()) return x;
  const Index count = element_count(x.shape());
  const std::string message =
      fmt::format("cannot reshape {} to {}, which does not hold {} elements", type_of(x), target,
                  to_string(count));
  if (certainly_differ(count, element_count(shape))) {
    refuse("{}; a reshape keeps the element count", message);
  }
  return compute_checked("reshaped", shape, {equal(count, element_count(shape)), message},
                         [&](const Point& at) { return x(same_position(at, shape, x.shape())); });
}

Tensor flatten(const Tensor& x, int64_t axis) {
  const int cut = axis == x.rank() ? x.rank() : resolve_axis(axis, x.rank());
  return reshape(
      x, {element_count(part(x.shape(), 0, cut)), element_count(part(x.shape(), cut, x.rank()))});
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const Axes removed = resolve_axes(axes, x.rank());
  Shape with_ones = x.shape();
  Shape shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (contains(removed, i)) {
      with_ones[i] = 1;
    } else {
      shape.push_back(x.shape()[i]);
    }
  }
  return reshape(conform(x, with_ones, "a tensor that loses the axes " + list_text(axes)), shape);
}

Tensor unsqueeze(const Tensor& x, const Axes& axes) {
  Axes added = resolve_axes(axes, x.rank() + static_cast<int>(axes.size()));
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (const int64_t axis : added) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor transpose(const Tensor& x, const Axes& permutation) {
  if (std::ssize(permutation) != x.rank()) {
    refuse("the permutation {} does not fit {}; list each of its {} axes once",
           list_text(permutation), type_of(x), x.rank());
  }
  const Axes order = resolve_axes(permutation, x.rank());
  if (std::ranges::is_sorted(order)) return x;
  const Shape shape = map_each(order, [&](int64_t axis) { return x.shape()[axis]; });
  return compute("transposed", shape, [&](const Point& at) {
    Point source(at.size());
    for (size_t i = 0; i < at.size(); ++i) source[order[i]] = at[i];
    return x(source);
  });
}

Tensor expand(const Tensor& x, const Shape& shape) {
  const Shape result = broadcast_shapes(x.shape(), shape);
  Tensor fitted = conform_broadcast(x, result, "the input");
  const SizeCheck fits{
      broadcasts_to(shape, result),
      fmt::format("{} does not broadcast with the shape {}; on each axis the sizes "
                  "must be equal, or one of them 1",
                  type_of(x), to_string(shape))};
  if (fitted.shape() == result && fits.condition.is(1)) return fitted;
  const auto element = [&](const Point& at) { return read_broadcast(fitted, at); };
  return with_size_check(compute("expanded", result, element), fits);
}

Tensor tile(const Tensor& x, const std::vector<Index>& repeats) {
  const auto is_negative = [](const Index& count) { return prove_at_most(count, -1); };
  if (std::ssize(repeats) != x.rank() || std::ranges::any_of(repeats, is_negative)) {
    refuse("the repeats are {}; for {}, give {} counts of zero or more", to_string(repeats),
           type_of(x), x.rank());
  }
  Shape shape = x.shape();
  for (int i = 0; i < x.rank(); ++i) shape[i] *= repeats[i];
  return compute("tiled", shape, [&](Point at) {
    for (int i = 0; i < x.rank(); ++i) at[i] = floor_mod(at[i], x.shape()[i]);
    return x(at);
  });
}

Tensor depth_to_space(const Tensor& x, int64_t block, BlockOrder order) {
  check_block(x, block);
  const Index area = Index(block) * block;
  const Tensor source = divisible(x, 1, area);
  const Shape& in = source.shape();
  const Index channels = floor_div(in[1], area);
  const std::vector<Var> axes = image_axes({in[0], channels, in[2] * block, in[3] * block});
  const Index c = axes[1];
  const Index within = floor_mod(axes[2], block) * block + floor_mod(axes[3], block);
  const Index depth = order == BlockOrder::BlockMajor ? within * channels + c : c * area + within;
  return compute("shuffled", axes,
                 source(axes[0], depth, floor_div(axes[2], block), floor_div(axes[3], block)));
}

Tensor space_to_depth(const Tensor& x, int64_t block, BlockOrder order) {
  check_block(x, block);
  const Tensor source = divisible(divisible(x, 2, block), 3, block);
  const Shape& in = source.shape();
  const std::vector<Var> axes =
      image_axes({in[0], in[1] * block * block, floor_div(in[2], block), floor_div(in[3], block)});
  Point depth = unravel(axes[1], {block, block, in[1]});
  if (order == BlockOrder::ChannelMajor) {
    depth = unravel(axes[1], {in[1], block, block});
    std::ranges::rotate(depth, depth.begin() + 1);
  }
  return compute("shuffled", axes,
                 source(axes[0], depth[2], Index(axes[2]) * block + depth[0],
                        Index(axes[3]) * block + depth[1]));
}

}  // namespace tilewright::ops
