#include "graph/convolution.h"

#include <algorithm>

namespace tilewright {
namespace {

bool appears_once(const Load& read, const Index& index, const Var& axis) {
  const auto has_axis = [&](const Index& each) { return uses(each, axis); };
  return contains(read.indices, index) && std::ranges::count_if(read.indices, has_axis) == 1;
}

std::optional<Convolution> match_roles(const Reduce& reduce, const Load& data,
                                       const Load& weights) {
  std::vector<Var> filters;
  std::vector<Convolution::Window> windows;
  std::vector<Var> channels = reduce.reduced;
  std::erase_if(channels, [](const Var& axis) { return axis.extent() == 1; });
  for (const Var& axis : reduce.axes) {
    if (uses(weights, axis)) filters.push_back(axis);
    const auto slides = [&](const Var& tap) {
      const Index index = Index(axis) + tap;
      return appears_once(data, index, axis) && appears_once(data, index, tap) &&
             axis.extent().is_constant() && axis.extent() != 1 && tap.extent().is_constant();
    };
    const auto tap = std::ranges::find_if(channels, slides);
    if (tap == channels.end()) continue;
    const auto at = std::ranges::find(data.indices, Index(axis) + *tap);
    windows.push_back({axis, *tap, static_cast<size_t>(at - data.indices.begin())});
    channels.erase(tap);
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
