// The contractions that Winograd's method can compute, and how its tiles cover them.
#pragma once

#include <optional>
#include <vector>

#include "graph/patterns.h"
#include "te/contraction.h"

namespace tilewright {

/// result[batch..., filter, positions...] = the sum, over the channel and the taps, of
/// data[batch..., channel, stride * position + dilation * tap...] * weights[filter, channel,
/// taps...], with the axes of each in any order.
struct Convolution {
  /// Its stride or its dilation is 1.
  struct Window : Contraction::Window {
    [[nodiscard]] int taps() const { return static_cast<int>(tap.extent().value()); }
    /// The inputs that a tile of `size` results reads, and the products that it takes.
    [[nodiscard]] int64_t points(int size) const { return (stride * (size - 1)) + taps(); }
    /// Neighbours in a tile lie `dilation` apart, so that many tiles interleave.
    [[nodiscard]] Index tiles(int size) const {
      return ceil_div(position.extent(), size * dilation) * dilation;
    }
    /// The tile that holds the result at `place`, and the place of a tile's first result.
    [[nodiscard]] Index tile_of(const Index& place, int size) const {
      return (floor_div(place, dilation * size) * dilation) + floor_mod(place, dilation);
    }
    [[nodiscard]] Index first_of_tile(const Index& tile, int size) const {
      return (floor_div(tile, dilation) * (dilation * size)) + floor_mod(tile, dilation);
    }
  };

  Load data;
  Load weights;
  Var filter;
  Var channel;
  /// One or two, in the order of the result's axes.
  std::vector<Window> windows;
};

/// `is_constant` says which tensors may be the weights.
std::optional<Convolution> as_convolution(const Stage& stage,
                                          const std::function<bool(const Buffer&)>& is_constant);

}  // namespace tilewright
