// Recognising, from its expression, a convolution that Winograd's method can compute.
#pragma once

#include <optional>
#include <vector>

#include "graph/patterns.h"

namespace tilewright {

/// result[batch..., filter, positions...] = the sum, over the channel and the taps, of
/// data[batch..., channel, position + tap...] * weights[filter, channel, taps...], with the axes of
/// each in any order.
struct Convolution {
  struct Window {
    Var position;
    Var tap;
    /// The axis of the data that it slides along.
    size_t data_axis;
  };

  Load data;
  Load weights;
  Var filter;
  Var channel;
  /// One or two, in the order of the result's axes. Their sizes are constant.
  std::vector<Window> windows;
};

/// `is_constant` says which tensors may be the weights.
std::optional<Convolution> as_convolution(const Stage& stage,
                                          const std::function<bool(const Buffer&)>& is_constant);

}  // namespace tilewright
