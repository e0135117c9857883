#include "graph/convolution.h"

#include <algorithm>

namespace tilewright {
namespace {

bool appears_once(const Load& read, const Index& index, const Var& axis) {
  const auto has_axis = [&](const Index& each) { return uses(each, axis); };
  return contains(read.indices, index) && std::ranges::count_if(read.indices, has_axis) == 1;
}

std::optional<Convolution::Window> find_window(const Load& data, const Var& position,
                                               const Var& tap) {
  if (!position.extent().is_constant() || position.extent() == 1 || !tap.extent().is_constant())
    return std::nullopt;
  for (size_t axis = 0; axis < data.indices.size(); ++axis) {
    const int64_t stride = data.indices[axis].coefficient(position);
    const int64_t dilation = data.indices[axis].coefficient(tap);
    if (std::min(stride, dilation) != 1 || stride >= tap.extent().value()) continue;
    const Index index = (Index(position) * stride) + (Index(tap) * dilation);
    if (appears_once(data, index, position) && appears_once(data, index, tap))
      return Convolution::Window{position, tap, axis, stride, dilation};
  }
  return std::nullopt;
}

std::optional<Convolution> match_roles(const Reduce& reduce, const Load& data,
                                       const Load& weights) {
  std::vector<Var> filters;
  std::vector<Convolution::Window> windows;
  std::vector<Var> channels = reduce.reduced;
  std::erase_if(channels, [](const Var& axis) { return axis.extent() == 1; });
  for (const Var& axis : reduce.axes) {
    if (uses(weights, axis)) filters.push_back(axis);
    for (const Var& tap : channels) {
      const std::optional<Convolution::Window> window = find_window(data, axis, tap);
      if (!window) continue;
      windows.push_back(*window);
      std::erase(channels, window->tap);
      break;
    }
  }
  if (filters.size() != 1 || channels.size() != 1 || windows.empty() || windows.size() > 2) {
    return std::nullopt;
  }
  const Convolution found{data, weights, filters[0], channels[0], windows};
  const bool is_plain =
      !uses(data, found.filter) && appears_once(data, found.channel, found.channel) &&
      found.filter.extent().is_constant() && found.channel.extent().is_constant() &&
      std::ranges::none_of(data.indices, &Index::has_loads) &&
      std::ranges::none_of(weights.indices, &Index::has_loads);
  return is_plain ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<Convolution> as_convolution(const Stage& stage,
                                          const std::function<bool(const Buffer&)>& is_constant) {
  const std::vector<Expr>* factors = summed_factors(stage);
  if (factors == nullptr) return std::nullopt;
  const auto* data = (*factors)[0].as<Load>();
  const auto* weights = (*factors)[1].as<Load>();
  if (data == nullptr || weights == nullptr) return std::nullopt;
  if (!is_constant(weights->buffer)) std::swap(data, weights);
  if (!is_constant(weights->buffer)) return std::nullopt;
  return match_roles(*stage.as<Reduce>(), *data, *weights);
}

}  // namespace tilewright
