#include "frontends/loose_axes.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"
#include "te/ops/reshape.h"

namespace tilewright {
namespace {

const Index& size_from_end(const Tensor& tensor, int axis) { return tensor.shape().rbegin()[axis]; }

/// That the axis is not 1, unless `is_harmless` holds.
SizeCheck stays(const Tensor& tensor, int axis, const Expr& is_harmless = false) {
  const Index& size = size_from_end(tensor, axis);
  return {!equal(size, Index(1)) || is_harmless,
          fmt::format("the size {} is 1, so an earlier Squeeze without axes would remove it, and "
                      "this node would mean something else; compile for that case with --dim",
                      to_string(size))};
}

}  // namespace

Tensor LooseAxes::squeeze_all(const Tensor& x) {
  Shape shape = x.shape();
  std::erase(shape, Index(1));
  if (is_static(shape)) return ops::reshape(x, shape);
  Tensor result = ops::map_elements("squeezed", ops::reshape(x, shape), std::identity());
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (!ops::certainly_differ(size_from_end(result, axis), 1))
      axes_[result.buffer().detached()].push_back(axis);
  }
  return result;
}

std::vector<SizeCheck> LooseAxes::follow(RankUse use, const std::vector<Tensor>& operands,
                                         const std::vector<Tensor>& results) {
  std::vector<SizeCheck> checks;
  if (axes_.empty() || operands.empty() || use == RankUse::None) return checks;
  Axes kept;
  if (use == RankUse::Broadcasts) {
    kept = follow_broadcast(operands, checks);
  } else {
    const auto reaches = [](const Tensor& other) { return other.rank() > 2; };
    const bool keeps_axes = use == RankUse::LastAxis &&
                            results.front().rank() == operands[0].rank() &&
                            std::none_of(operands.begin() + 1, operands.end(), reaches);
    for (size_t i = 0; i < operands.size(); ++i) {
      for (const int axis : axes_of(operands[i])) {
        if (keeps_axes && i == 0 && axis > 0) {
          kept.push_back(axis);
        } else {
          checks.push_back(stays(operands[i], axis));
        }
      }
    }
  }
  for (const Tensor& result : results) {
    if (!kept.empty()) axes_.emplace(result.buffer(), kept);
  }
  return checks;
}

LooseAxes::Axes LooseAxes::axes_of(const Tensor& tensor) const {
  const auto found = axes_.find(tensor.buffer());
  return found != axes_.end() ? found->second : Axes();
}

/// Without an axis, those in front of it move up. That matters if another operand reaches so far,
/// unless they are all 1 too.
LooseAxes::Axes LooseAxes::follow_broadcast(const std::vector<Tensor>& operands,
                                            std::vector<SizeCheck>& checks) const {
  Axes kept;
  for (const Tensor& x : operands) {
    for (const int axis : axes_of(x)) {
      const auto moves_along = [&](const Tensor& other) {
        return other.rank() <= axis || (other.shape() == x.shape() && axes_of(other) == axes_of(x));
      };
      const auto lacks_it = [&](const Tensor& other) {
        return other.rank() <= axis || contains(axes_of(other), axis);
      };
      if (std::ranges::all_of(operands, lacks_it)) add_once(kept, axis);
      if (std::ranges::all_of(operands, moves_along)) continue;
      const Shape front(x.shape().begin(), x.shape().end() - axis);
      checks.push_back(stays(x, axis, equal(element_count(front), Index(1))));
    }
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace tilewright
