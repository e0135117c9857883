// For which data Winograd's method is accurate enough.
//
// A tile's inputs are mixed, so each of its results has an error in proportion to the largest of
// them all. The promise in docs/numerics.md counts only the inputs in the result's own window. It
// holds as long as the tile's peak exceeds the window's by no more than a factor, the *tolerated
// spread*, which follows from the transforms and the weights.
#pragma once

#include <vector>

#include "graph/convolution.h"

namespace tilewright {

class WinogradAccuracy {
 public:
  /// `weights` is the data of the convolution's weights. It keeps a reference to `convolution`.
  WinogradAccuracy(const Convolution& convolution, const Array& weights);

  /// For tiles of `size` results along each side. It is 0 if the method suits no data: with a
  /// filter of whole numbers, whose sums must be exact, or with one that is not finite.
  [[nodiscard]] double tolerated_spread(int size) const;

  /// The stages of `Approximation::test` for the convolution `stage`.
  [[nodiscard]] std::vector<Stage> test(const Stage& stage, int size) const;

 private:
  const Convolution& convolution_;
  bool is_unfit_ = false;
  /// The largest rounding error of any filter's sum at one point of a tile, in units of roundoff
  /// for a filter of L1 norm 1.
  double sum_error_ = 0;
  double largest_norm_ = 0;
};

}  // namespace tilewright
