#include "te/ops/strict_slice.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright::ops {

Tensor crop(const Tensor& x, const Point& first, const Shape& shape) {
  ensure(std::ssize(first) == x.rank() && std::ssize(shape) == x.rank(), "a box has every axis");
  Expr is_inside = true;
  for (int i = 0; i < x.rank(); ++i) {
    is_inside = is_inside && first[i] >= 0 && shape[i] >= 0 && first[i] + shape[i] <= x.shape()[i];
  }
  const std::string message =
      fmt::format("a slice of the shape {} from {} leaves {}; keep it inside on every axis",
                  to_string(shape), to_string(first), type_of(x));
  if (is_inside.is(0)) throw UserError(message);
  if (shape == x.shape() && is_inside.is(1)) return x;
  return compute_checked("slice", shape, {is_inside, message}, [&](Point at) {
    for (int i = 0; i < x.rank(); ++i) at[i] += first[i];
    return x(at);
  });
}

Tensor take_batched(const Tensor& x, const Tensor& indices, int64_t axis, int64_t batch_axes) {
  if (!is_integer(indices.type())) {
    refuse("the indices must be integers, not {}; cast them to i32", type_of(indices));
  }
  const int picked = resolve_axis(axis, x.rank());
  if (batch_axes < 0 || batch_axes > std::min(picked, indices.rank())) {
    refuse("{} and the indices {} cannot share {} batch axes before axis {}; give fewer",
           type_of(x), type_of(indices), batch_axes, picked);
  }
  Shape batched = indices.shape();
  std::copy_n(x.shape().begin(), batch_axes, batched.begin());
  const Tensor list =
      conform(indices, batched, "the indices, to match the batch axes of the data,");

  const Index& size = x.shape()[picked];
  const std::string message =
      fmt::format("an index is out of range; on axis {} of {} it must lie in [0, {})", picked,
                  type_of(x), to_string(size));
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + picked), batched.begin() + batch_axes, batched.end());
  return compute("taken", shape, [&](Point at) {
    const auto first = at.begin() + picked;
    const auto end = first + (list.rank() - batch_axes);
    Point entry(at.begin(), at.begin() + batch_axes);
    entry.insert(entry.end(), first, end);
    at.insert(at.erase(first, end), checked_index(as_i64(list(entry)), size, message));
    return guarded(size >= 1, x(at), message);
  });
}

Tensor pad_symmetric(const Tensor& x, const std::vector<Index>& pads) {
  ensure(std::ssize(pads) == 2 * x.rank(), "two pads for each axis");
  Shape shape = x.shape();
  Expr fits = true;
  for (size_t i = 0; i < pads.size(); ++i) {
    shape[i % x.rank()] += pads[i];
    fits = fits && pads[i] <= x.shape()[i % x.rank()];
  }
  const std::string message = fmt::format("the pads {} are longer than the axes of {}; pad less",
                                          to_string(pads), type_of(x));
  if (fits.is(0)) throw UserError(message);
  return compute_checked("padded", shape, {fits, message}, [&](Point at) {
    for (int i = 0; i < x.rank(); ++i) {
      if (shape[i] == x.shape()[i]) continue;
      const Index place = at[i] - pads[i];
      const Index last = x.shape()[i] - 1;
      // The clamp only makes the range evident.
      at[i] = min(max(min(max(place, -1 - place), 2 * last + 1 - place), 0), last);
    }
    return x(at);
  });
}

}  // namespace tilewright::ops
