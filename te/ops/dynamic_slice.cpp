#include "te/ops/dynamic_slice.h"

#include <algorithm>
#include <cstdlib>

#include "ir/error.h"

namespace tilewright::ops {
namespace {

bool is_number(const Expr& value) { return to_index(value).is_constant(); }

DynamicRange with_i64(const DynamicRange& range) {
  return {as_i64(range.axis), as_i64(range.start), as_i64(range.end), as_i64(range.step)};
}

std::vector<DynamicRange> with_resolved_axes(std::vector<DynamicRange> ranges, int rank) {
  const Axes axes = resolve_axes(
      map_each(ranges, [](const DynamicRange& range) { return to_index(range.axis).value(); }),
      rank);
  for (size_t i = 0; i < ranges.size(); ++i) ranges[i].axis = Index(axes[i]);
  return ranges;
}

/// If data picks the axes, each axis gets a range: the one that names it, or else the whole.
std::vector<DynamicRange> for_every_axis(const std::vector<DynamicRange>& ranges, int rank) {
  if (rank == 0) refuse("a tensor of rank 0 has no axis to slice; give it one first");
  std::vector<DynamicRange> all;
  for (int axis = 0; axis < rank; ++axis) {
    DynamicRange chosen = with_i64({axis, 0, Interval::kInfinity, 1});
    Expr is_named = false;
    Expr is_valid = true;
    for (const DynamicRange& range : ranges) {
      const Expr names_it = equal(range.axis, axis) || equal(range.axis, axis - rank);
      chosen = {chosen.axis, choose(names_it, range.start, chosen.start),
                choose(names_it, range.end, chosen.end), choose(names_it, range.step, chosen.step)};
      is_valid = is_valid && range.axis >= -rank && range.axis < rank && !(is_named && names_it);
      is_named = is_named || names_it;
    }
    chosen.end = require(is_valid, chosen.end,
                         fmt::format("the axes must differ, and lie in [{}, {})", -rank, rank));
    all.push_back(chosen);
  }
  return all;
}

/// The elements first, first + step, ... of one axis.
struct Walk {
  Index first;
  Index length;
  Index step;
};

/// Every value is clamped before any arithmetic, so none can overflow.
Walk resolve(const DynamicRange& range, const Index& extent, EarlyStart early_start) {
  const int64_t axis = to_index(range.axis).value();
  const std::string message = fmt::format("the step on axis {} is 0; give any other number", axis);
  if (range.step.is(0)) throw UserError(message);
  const Expr size = extent;
  const Expr step = within_reach(range.step);
  const Expr is_forward = step > 0;
  const auto clamped = [&](const Expr& bound, int64_t least_backward) {
    const Expr near = within_reach(bound);
    const Expr position = choose(near < 0, near + size, near);
    return choose(is_forward, min(max(position, 0), size),
                  min(max(position, least_backward), size - 1));
  };
  const Expr start = clamped(range.start, early_start == EarlyStart::GivesNothing ? -1 : 0);
  const Expr end = clamped(range.end, -1);
  const Expr distance = max(choose(is_forward, end - start, start - end), 0);
  const Expr length = require(not_equal(step, 0), (distance + abs(step) - 1) / abs(step), message);

  // Typically, the walk covers the whole axis.
  const int64_t typical_step = is_number(step) ? to_index(step).value() : 1;
  const int64_t typical_size = estimate(extent);
  return {size_from(fmt::format("first_{}", axis), max(start, 0),
                    typical_step > 0 ? 0 : typical_size - 1),
          size_from(fmt::format("length_{}", axis), length,
                    ceil_div(typical_size, std::abs(typical_step))),
          signed_size_from(fmt::format("step_{}", axis), step, 1)};
}

/// Holds by construction, but the sizes are opaque, so only a guard proves the read safe. With a
/// constant step, it tests the two ends of the walk and stays out of the loops.
Expr stays_inside(const Walk& walk, const Index& position, const Index& extent) {
  if (!walk.step.is_constant()) return in_range(position, extent);
  const Index last = walk.first + (walk.length - 1) * walk.step;
  return walk.step.value() > 0 ? last < extent : walk.first < extent && last >= 0;
}

Tensor slice_by_data(const Tensor& x, const std::vector<DynamicRange>& ranges,
                     EarlyStart early_start) {
  Shape shape = x.shape();
  std::vector<std::optional<Walk>> walks(x.rank());
  for (const DynamicRange& range : ranges) {
    const int64_t axis = to_index(range.axis).value();
    walks[axis] = resolve(range, x.shape()[axis], early_start);
    shape[axis] = walks[axis]->length;
  }
  return compute("slice", shape, [&](Point at) -> Expr {
    if (contains(x.shape(), Index(0))) return constant(x.type(), 0);
    Expr is_inside = true;
    for (int i = 0; i < x.rank(); ++i) {
      if (!walks[i]) continue;
      at[i] = walks[i]->first + at[i] * walks[i]->step;
      is_inside = is_inside && stays_inside(*walks[i], at[i], x.shape()[i]);
    }
    return select(is_inside, x(at), constant(x.type(), 0));
  });
}

}  // namespace

Tensor dynamic_slice(const Tensor& x, const std::vector<DynamicRange>& ranges,
                     EarlyStart early_start) {
  const std::vector<DynamicRange> wide = map_each(ranges, with_i64);
  const bool has_known_axes = std::ranges::all_of(wide, is_number, &DynamicRange::axis);
  std::vector<SliceRange> known;
  std::vector<DynamicRange> open;
  for (const DynamicRange& range :
       has_known_axes ? with_resolved_axes(wide, x.rank()) : for_every_axis(wide, x.rank())) {
    const auto& [axis, start, end, step] = range;
    if (!depends_on_data(start) && !depends_on_data(end) && is_number(step)) {
      known.push_back(
          {to_index(axis).value(), to_index(start), to_index(end), to_index(step).value()});
    } else {
      open.push_back(range);
    }
  }
  if (open.empty()) return slice(x, known, early_start);
  return slice_by_data(known.empty() ? x : slice(x, known, early_start), open, early_start);
}

}  // namespace tilewright::ops
