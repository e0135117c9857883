#include "te/ops/slice.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/indices.h"

namespace tilewright::ops {
namespace {

/// `index`, counted from the end if it is negative.
Index from_either_end(const Index& index, const Index& size) {
  if (index.is_constant() && index.value() >= kBeyondAnyAxis) return size;
  if (index.is_constant() && index.value() <= -kBeyondAnyAxis) return -1;
  if (prove_non_negative(index)) return index;
  return index + size * min(max(-index, 0), 1);
}

/// The first element of a range, and how many it has.
std::pair<Index, Index> resolve(const SliceRange& range, int64_t step, const Index& size,
                                EarlyStart early_start) {
  const int64_t least = step < 0 && early_start == EarlyStart::GivesNothing ? -1 : 0;
  const Index start = max(from_either_end(range.start, size), least);
  const Index end = from_either_end(range.end, size);
  if (step > 0) {
    // With the clamps outside the differences, `size` cancels, or stands once. So the formula does
    // not double with each slice of a slice.
    const Index from = from_either_end(range.start, size);
    const Index to = min(end, size);
    return {start, max(ceil_div(min(to - from, to), step), 0)};
  }
  const Index first = min(start, size - 1);
  return {first, max(ceil_div(first - max(end, -1), -step), 0)};
}

/// Halving keeps the selects few and shallow, however many parts there are.
Expr read_joined(std::span<const Tensor> parts, int axis, Point at) {
  if (parts.size() == 1) return parts.front()(at);
  const auto front = parts.first(parts.size() / 2);
  Index border;
  for (const Tensor& part : front) border += part.shape()[axis];
  const Expr is_in_front = at[axis] < border;
  const Expr in_front = read_joined(front, axis, at);
  at[axis] = at[axis] - border;
  return select(is_in_front, in_front, read_joined(parts.subspan(front.size()), axis, at));
}

constexpr ptrdiff_t kMostParts = 64;
/// A longer sum of data-dependent sizes would be repeated in every index of every later kernel.
constexpr ptrdiff_t kMostSizesInSum = 12;

/// `x`, with one symbol in the place of the formula for its size on `axis`.
Tensor with_own_size(const Tensor& x, int axis) {
  Shape shape = x.shape();
  const Index formula = shape[axis];
  const Tensor total = compute("total", std::vector<Var>(), Expr(formula));
  shape[axis] = size_from("joined", total(), estimate(formula));
  return compute("joined", shape, [&](const Point& at) {
    return select(at[axis] < formula, x(at), constant(x.type(), 0));
  });
}

}  // namespace

Tensor slice(const Tensor& x, const std::vector<SliceRange>& ranges, EarlyStart early_start) {
  const Axes axes =
      resolve_axes(map_each(ranges, [](const SliceRange& range) { return range.axis; }), x.rank());
  Shape shape = x.shape();
  Point firsts(x.rank());
  std::vector<int64_t> steps(x.rank(), 1);
  for (size_t i = 0; i < ranges.size(); ++i) {
    const int64_t axis = axes[i];
    if (ranges[i].step == 0) refuse("the step on axis {} is 0; give any other number", axis);
    steps[axis] = std::clamp(ranges[i].step, -kBeyondAnyAxis, kBeyondAnyAxis);
    std::tie(firsts[axis], shape[axis]) =
        resolve(ranges[i], steps[axis], x.shape()[axis], early_start);
  }
  return compute("slice", shape, [&](Point at) {
    for (int i = 0; i < x.rank(); ++i) at[i] = firsts[i] + at[i] * steps[i];
    return x(at);
  });
}

std::vector<Tensor> split(const Tensor& x, const std::vector<Index>& sizes, int64_t axis) {
  const int cut = resolve_axis(axis, x.rank());
  Shape shape = x.shape();
  shape[cut] = 0;
  for (const Index& size : sizes) shape[cut] += size;
  const auto is_negative = [](const Index& size) { return prove_at_most(size, -1); };
  if (certainly_differ(shape[cut], x.shape()[cut]) || std::ranges::any_of(sizes, is_negative)) {
    refuse("cannot split axis {} of {} into {}; give sizes of zero or more that add up to {}", cut,
           type_of(x), to_string(sizes), to_string(x.shape()[cut]));
  }
  const Tensor whole = conform(x, shape, "the tensor to split");
  std::vector<Tensor> parts;
  Index first;
  for (const Index& size : sizes) {
    shape[cut] = size;
    const SizeCheck fits{first >= 0 && first + size <= whole.shape()[cut],
                         "the axis is too short to be split into these parts"};
    parts.push_back(compute_checked("part", shape, fits, [&](Point at) {
      at[cut] += first;
      return whole(at);
    }));
    first += size;
  }
  return parts;
}

std::vector<Tensor> split_evenly(const Tensor& x, int64_t count, int64_t axis) {
  if (count < 1) refuse("cannot split into {} parts; ask for 1 or more", count);
  const Index& total = x.shape()[resolve_axis(axis, x.rank())];
  const Index each = ceil_div(total, count);
  std::vector<Index> sizes(count, each);
  sizes.back() = total - each * (count - 1);
  return split(x, sizes, axis);
}

Tensor concat(const std::vector<Tensor>& parts, int64_t axis) {
  if (parts.empty()) refuse("there is nothing to concatenate; give one tensor or more");
  const Tensor& first = parts.front();
  const int joined = resolve_axis(axis, first.rank());
  Shape shape = first.shape();
  std::vector<Tensor> filled;
  Index total;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string role = fmt::format("part {}, to match part 0,", i);
    expect_type(parts[i], first.type(), role);
    expect_rank(parts[i], first.rank(), role);
    shape[joined] = parts[i].shape()[joined];
    const Tensor part = conform(parts[i], shape, role);
    if (shape[joined] != 0) filled.push_back(part);
    total += shape[joined];
  }
  if (filled.size() <= 1) return filled.empty() ? first : filled.front();
  // A stage is compiled as a whole, so very many parts are joined in rounds.
  const auto is_decided = [](const Var& size) { return size.source() != nullptr; };
  const bool has_long_formula = std::ranges::count_if(vars_in(total), is_decided) > kMostSizesInSum;
  const ptrdiff_t most_parts = has_long_formula ? kMostSizesInSum : kMostParts;
  if (std::ssize(filled) > most_parts) {
    std::vector<Tensor> groups;
    for (auto part = filled.begin(); part != filled.end();) {
      const auto end = part + std::min(most_parts, filled.end() - part);
      const Tensor group = concat({std::exchange(part, end), end}, axis);
      groups.push_back(has_long_formula ? with_own_size(group, joined) : group);
    }
    return concat(groups, axis);
  }
  shape[joined] = total;
  return compute("concat", shape, [&](const Point& at) { return read_joined(filled, joined, at); });
}

Tensor take(const Tensor& x, const Tensor& indices, int64_t axis) {
  expect_indices(indices);
  const int picked = resolve_axis(axis, x.rank());
  const Index& size = x.shape()[picked];
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + picked), indices.shape().begin(), indices.shape().end());
  return compute("taken", shape, [&](Point at) {
    const auto first = at.begin() + picked;
    const Index position =
        checked_position(indices(Point(first, first + indices.rank())), x, picked);
    at.insert(at.erase(first, first + indices.rank()), position);
    return guarded(size >= 1, x(at), out_of_range(x, picked));
  });
}

Tensor take(const Tensor& x, const Index& index, int64_t axis) {
  const int picked = resolve_axis(axis, x.rank());
  const Index position = from_either_end(index, x.shape()[picked]);
  const Expr is_inside = in_range(position, x.shape()[picked]);
  if (is_inside.is(0)) refuse("{}, but it is {}", out_of_range(x, picked), to_string(index));
  Shape shape = x.shape();
  shape.erase(shape.begin() + picked);
  return compute_checked("taken", shape, {is_inside, out_of_range(x, picked)}, [&](Point at) {
    at.insert(at.begin() + picked, position);
    return x(at);
  });
}

Tensor take_elements(const Tensor& x, const Tensor& indices, int64_t axis) {
  expect_indices(indices);
  expect_rank(indices, x.rank(), "the indices, like the data,");
  const int picked = resolve_axis(axis, x.rank());
  Expr fits = true;
  for (int i = 0; i < x.rank(); ++i) {
    if (i != picked) fits = fits && indices.shape()[i] <= x.shape()[i];
  }
  const std::string message =
      fmt::format("the indices {} reach beyond {}; only on axis {} may they be longer",
                  type_of(indices), type_of(x), picked);
  if (fits.is(0)) throw UserError(message);
  return compute_checked("taken", indices.shape(), {fits, message}, [&](Point at) {
    at[picked] = checked_position(indices(at), x, picked);
    return guarded(x.shape()[picked] >= 1, x(at), out_of_range(x, picked));
  });
}

Tensor take_points(const Tensor& x, const Tensor& indices, int64_t batch_axes, BadIndices policy) {
  expect_indices(indices);
  expect_least_rank(indices, 1, "the indices");
  if (batch_axes < 0 || batch_axes >= std::min(x.rank(), indices.rank())) {
    refuse("{} and the indices {} cannot share {} batch axes; give fewer than either has",
           type_of(x), type_of(indices), batch_axes);
  }
  const Index& length = indices.shape().back();
  const int64_t most = x.rank() - batch_axes;
  if (!length.is_constant() || length.value() < 1 || length.value() > most) {
    refuse(
        "the last axis of the indices {} must have a constant size from 1 to {}, to pick from {}",
        type_of(indices), most, type_of(x));
  }
  Shape batched = x.shape();
  std::copy_n(indices.shape().begin(), batch_axes, batched.begin());
  const Tensor source = conform(x, batched, "the data, to match the batch axes of the indices,");
  const int64_t end = batch_axes + length.value();
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  shape.insert(shape.end(), batched.begin() + end, batched.end());
  return compute("taken", shape, [&](const Point& at) {
    Point entry(at.begin(), at.begin() + indices.rank() - 1);
    Point from(at.begin(), at.begin() + batch_axes);
    entry.emplace_back();
    Expr is_inside = true;
    for (int axis = static_cast<int>(batch_axes); axis < end; ++axis) {
      entry.back() = axis - batch_axes;
      from.push_back(position_on(source, axis, indices(entry), policy, is_inside));
    }
    from.insert(from.end(), at.begin() + indices.rank() - 1, at.end());
    Expr value = source(from);
    if (policy == BadIndices::Skip) return select(is_inside, value, constant(x.type(), 0));
    for (int axis = static_cast<int>(batch_axes); axis < end; ++axis) {
      value = guarded(batched[axis] >= 1, value, out_of_range(source, axis));
    }
    return value;
  });
}

Tensor triangle(const Tensor& x, bool upper, const Index& diagonal) {
  expect_least_rank(x, 2, "the input");
  return compute("triangle", x.shape(), [&](const Point& at) {
    const Index offset = at.back() - at[at.size() - 2];
    return select(upper ? offset >= diagonal : offset <= diagonal, x(at), constant(x.type(), 0));
  });
}

Tensor reverse_sequences(const Tensor& x, const Tensor& lengths, int64_t time_axis,
                         int64_t batch_axis) {
  expect_indices(lengths);
  const Axes axes = resolve_axes({time_axis, batch_axis}, x.rank());
  const Index& steps = x.shape()[axes[0]];
  const Tensor each = conform(lengths, {x.shape()[axes[1]]}, "the lengths");
  return compute("reversed", x.shape(), [&](const Point& at) {
    const Index length = checked_index(
        each(at[axes[1]]), steps + 1,
        fmt::format("a length is out of range; it must lie in [0, {}]", to_string(steps)));
    Point from = at;
    from[axes[0]] = length - 1 - at[axes[0]];
    return select(at[axes[0]] < length, x(from), x(at));
  });
}

Tensor one_hot(const Tensor& indices, const Index& depth, const Tensor& values, int64_t axis) {
  if (!is_float(indices.type())) expect_indices(indices);
  const Tensor pair = conform(values, {2}, "the values for off and on");
  const int added = resolve_axis(axis, indices.rank() + 1);
  Shape shape = indices.shape();
  shape.insert(shape.begin() + added, depth);
  return compute("one_hot", shape, [&](Point at) {
    const Index position = at[added];
    at.erase(at.begin() + added);
    const Expr index =
        as_i64(is_float(indices.type()) ? cast(DType::I64, indices(at)) : indices(at));
    return choose(equal(index, position) || equal(index, position - depth), pair(1), pair(0));
  });
}

}  // namespace tilewright::ops
