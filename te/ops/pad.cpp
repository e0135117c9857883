#include "te/ops/pad.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::ops {
namespace {

/// Brings any `index` into [0, size).
Index fold_back(const Index& index, const Index& size, PadMode mode) {
  if (mode == PadMode::Wrap) return floor_mod(index, max(size, 1));
  if (mode == PadMode::Edge) return index;
  const Index last = size - 1;
  if (prove_in_range(index + last, 3 * last + 1)) {  // One bounce needs no division.
    return min(max(index, -index), 2 * last - index);
  }
  const Index period = max(2 * last, 1);
  const Index phase = floor_mod(index, period);
  return min(phase, period - phase);
}

Shape padded_shape(const Tensor& x, const std::vector<Index>& pads) {
  if (std::ssize(pads) != 2 * x.rank()) {
    refuse("the pads are {}; for {}, give {} numbers: all leading pads, then all trailing ones",
           to_string(pads), type_of(x), 2 * x.rank());
  }
  Shape shape = x.shape();
  for (int i = 0; i < x.rank(); ++i) {
    shape[i] += pads[i] + pads[i + x.rank()];
    if (prove_at_most(shape[i], -1)) {
      refuse("the pads {} remove more than axis {} of {} has; remove less", to_string(pads), i,
             type_of(x));
    }
    // Each pad that arrives at run time is two symbols. Products of sums of those would multiply
    // out to hundreds of terms in every later index, so the sum gets a symbol of its own.
    if (data_dependent_sizes({pads[i], pads[i + x.rank()]}).empty()) continue;
    shape[i] = size_from(fmt::format("padded_{}", i), shape[i], estimate(shape[i]));
  }
  return shape;
}

Expr fill_outside(const Tensor& x, const std::vector<Index>& pads, const Expr& fill, Point at) {
  Expr is_inside = true;
  for (int i = 0; i < x.rank(); ++i) {
    at[i] = at[i] - pads[i];
    is_inside = is_inside && in_range(at[i], x.shape()[i]);
  }
  return select(is_inside, x(at), fill);
}

Expr repeat_outside(const Tensor& x, const std::vector<Index>& pads, PadMode mode, Point at) {
  Expr has_elements = true;
  for (int i = 0; i < x.rank(); ++i) {
    at[i] = at[i] - pads[i];
    const Index& size = x.shape()[i];
    if (prove_in_range(at[i], size)) continue;
    const Index first = max(-pads[i], 0);
    const Index kept = size - first - max(-pads[i + x.rank()], 0);
    if (prove_at_most(kept, 0)) {
      refuse("axis {} of {} has no elements left to repeat; pad it with a constant", i, type_of(x));
    }
    has_elements = has_elements && kept >= 1;
    // The clamp is all of Edge. For the other modes it only makes the range evident.
    at[i] = first + min(max(fold_back(at[i] - first, kept, mode), 0), kept - 1);
  }
  return guarded(has_elements, x(at), "an empty axis has no elements to repeat as padding");
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<Index>& pads, PadMode mode,
           const std::optional<Expr>& fill) {
  const Shape shape = padded_shape(x, pads);
  if (pads == std::vector<Index>(pads.size())) return x;
  return compute("padded", shape, [&](const Point& at) {
    if (mode != PadMode::Constant) return repeat_outside(x, pads, mode, at);
    return fill_outside(x, pads, fill.value_or(constant(x.type(), 0)), at);
  });
}

Tensor center_crop_pad(const Tensor& x, const Shape& shape) {
  expect_rank(x, static_cast<int>(shape.size()), "the input, given the shape,");
  std::vector<Index> pads(2 * x.rank());
  for (int i = 0; i < x.rank(); ++i) {
    const Index growth = shape[i] - x.shape()[i];
    pads[i] = floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2);
    pads[i + x.rank()] = growth - pads[i];
  }
  return pad(x, pads);
}

}  // namespace tilewright::ops
