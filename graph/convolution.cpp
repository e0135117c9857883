#include "graph/convolution.h"

#include <algorithm>
#include "te/contraction.h"

namespace tilewright {
namespace {

bool appears_once(const Load& read, const Index& index, const Var& axis) {
  const auto has_axis = [&](const Index& each) { return uses(each, axis); };
  return contains(read.indices, index) && std::ranges::count_if(read.indices, has_axis) == 1;
}

/// Winograd's method needs a constant number of taps, and neighbouring results that share inputs.
bool suits_winograd(const Contraction::Window& window, const Load& data) {
  const Index& taps = window.tap.extent();
  const Index& index = data.indices[window.axis];
  return taps.is_constant() && window.stride < taps.value() &&
         std::min(window.stride, window.dilation) == 1 &&
         appears_once(data, index, window.position) && appears_once(data, index, window.tap);
}

}  // namespace

std::optional<Convolution> as_convolution(const Stage& stage,
                                          const std::function<bool(const Buffer&)>& is_constant) {
  const Contraction sum = analyze_contraction(stage);
  if (!sum.sums_float_products()) return std::nullopt;
  const auto* data = sum.factors[0].as<Load>();
  const auto* weights = sum.factors[1].as<Load>();
  if (data == nullptr || weights == nullptr) return std::nullopt;
  if (!is_constant(weights->buffer)) std::swap(data, weights);

  std::vector<Var> filters = stage.axes();
  std::erase_if(filters, [&](const Var& axis) { return !uses(*weights, axis); });
  std::vector<Var> channels = stage.reduced_axes();
  std::erase_if(channels, [](const Var& axis) { return axis.extent() == 1; });
  std::vector<Convolution::Window> windows;
  for (const Contraction::Window& window : sum.windows) {
    if (window.tensor != data->buffer || !suits_winograd(window, *data)) continue;
    windows.push_back({window});
    std::erase(channels, window.tap);
  }
  if (filters.size() != 1 || channels.size() != 1 || windows.empty() || windows.size() > 2) {
    return std::nullopt;
  }

  const Convolution found{*data, *weights, filters[0], channels[0], windows};
  const bool is_plain = is_constant(weights->buffer) && !uses(*data, found.filter) &&
                        appears_once(*data, found.channel, found.channel) &&
                        found.filter.extent().is_constant() &&
                        found.channel.extent().is_constant() &&
                        std::ranges::none_of(data->indices, &Index::has_loads) &&
                        std::ranges::none_of(weights->indices, &Index::has_loads);
  return is_plain ? std::optional(found) : std::nullopt;
}

}  // namespace tilewright
