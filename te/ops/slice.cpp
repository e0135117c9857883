#include "te/ops/slice.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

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
    const Index first = min(start, size);
    return {first, max(ceil_div(min(end, size) - first, step), 0)};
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

std::string out_of_range(const Tensor& x, int axis) {
  return fmt::format("an index is out of range; on axis {0} of {1} it must lie in [{2}, {3})", axis,
                     type_of(x), to_string(-x.shape()[axis]), to_string(x.shape()[axis]));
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
    parts.push_back(compute("part", shape, [&](Point at) {
      at[cut] += first;
      return guarded(first >= 0 && first + size <= whole.shape()[cut], whole(at),
                     "the axis is too short to be split into these parts");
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
  shape[joined] = total;
  return compute("concat", shape, [&](const Point& at) { return read_joined(filled, joined, at); });
}

Tensor take(const Tensor& x, const Tensor& indices, int64_t axis) {
  if (!is_integer(indices.type())) {
    refuse("the indices must be integers, not {}; cast them to i64", type_of(indices));
  }
  const int picked = resolve_axis(axis, x.rank());
  const Index& size = x.shape()[picked];
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + picked), indices.shape().begin(), indices.shape().end());
  return compute("taken", shape, [&](Point at) {
    const auto first = at.begin() + picked;
    Expr index = indices(Point(first, first + indices.rank()));
    if (is_signed(index.type())) {
      index = cast(DType::I64, index);
      index = choose(index < 0, index + size, index);
    }
    const std::string message = out_of_range(x, picked);
    at.insert(at.erase(first, first + indices.rank()), checked_index(index, size, message));
    return guarded(size >= 1, x(at), message);  // A failed check reads element 0.
  });
}

Tensor take(const Tensor& x, const Index& index, int64_t axis) {
  const int picked = resolve_axis(axis, x.rank());
  const Index position = from_either_end(index, x.shape()[picked]);
  const Expr is_inside = in_range(position, x.shape()[picked]);
  if (is_inside.is(0)) refuse("{}, but it is {}", out_of_range(x, picked), to_string(index));
  Shape shape = x.shape();
  shape.erase(shape.begin() + picked);
  return compute("taken", shape, [&](Point at) {
    at.insert(at.begin() + picked, position);
    return guarded(is_inside, x(at), out_of_range(x, picked));
  });
}

Tensor triangle(const Tensor& x, bool upper, const Index& diagonal) {
  expect_least_rank(x, 2, "the input");
  return compute("triangle", x.shape(), [&](const Point& at) {
    const Index offset = at.back() - at[at.size() - 2];
    return select(upper ? offset >= diagonal : offset <= diagonal, x(at), constant(x.type(), 0));
  });
}

}  // namespace tilewright::ops
