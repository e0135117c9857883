#include "python/subscript.h"

#include <algorithm>

#include "ir/error.h"
#include "te/ops/reshape.h"
#include "te/ops/slice.h"

namespace tilewright::python {
namespace {

/// A bound this far out lies beyond any axis.
constexpr int64_t kFar = int64_t{1} << 60;

bool is_slice(nb::handle item) { return nb::isinstance<nb::slice>(item); }
bool is_ellipsis(nb::handle item) { return item.is(nb::ellipsis()); }

Index as_bound(nb::handle item) {
  Index bound = to_index(as_expr(item));
  if (bound.has_axes())
    refuse("beside a slice, an index is a number or a size; for axes and data, use compute");
  return bound;
}

ops::SliceRange as_range(nb::handle slice, int64_t axis) {
  const Index step = slice.attr("step").is_none() ? 1 : as_bound(slice.attr("step"));
  if (!step.is_constant() || step == 0) refuse("the step of a slice is a number other than 0");
  const auto bound = [&](const char* name, int64_t otherwise) {
    return slice.attr(name).is_none() ? Index(otherwise) : as_bound(slice.attr(name));
  };
  const bool is_forward = step.value() > 0;
  return {axis, bound("start", is_forward ? 0 : kFar), bound("stop", is_forward ? kFar : -kFar),
          step.value()};
}

Tensor sliced(Tensor tensor, const std::vector<nb::handle>& items) {
  const auto indexing = std::ranges::count_if(
      items, [](nb::handle item) { return !item.is_none() && !is_ellipsis(item); });
  const int64_t skipped = tensor.rank() - indexing;
  if (skipped < 0 || std::ranges::count_if(items, is_ellipsis) > 1)
    refuse("{} has rank {}; give at most that many indices, and one '...'", quote(tensor.name()),
           tensor.rank());
  int64_t axis = 0;
  for (const nb::handle item : items) {
    if (is_ellipsis(item)) {
      axis += skipped;
    } else if (item.is_none()) {
      tensor = ops::unsqueeze(tensor, {axis++});
    } else if (is_slice(item)) {
      tensor = ops::slice(tensor, {as_range(item, axis++)}, ops::EarlyStart::GivesNothing);
    } else {
      tensor = ops::take(tensor, as_bound(item), axis);
    }
  }
  return tensor;
}

}  // namespace

te::Value subscript(const Tensor& tensor, nb::handle key) {
  const nb::tuple all =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  std::vector<nb::handle> items;
  for (const nb::handle item : all) items.push_back(item);
  const auto keeps_axes = [](nb::handle item) {
    return item.is_none() || is_slice(item) || is_ellipsis(item);
  };
  if (std::ranges::any_of(items, keeps_axes)) return sliced(tensor, items);
  return tensor(map_each(items, [](nb::handle index) { return to_index(as_expr(index)); }));
}

}  // namespace tilewright::python
