// Operators that read an image at positions which are data, and lie between its elements.
#pragma once

#include <optional>

#include "te/ops/resize.h"
#include "te/ops/window.h"

namespace tilewright::ops {

/// What lies beyond the image.
enum class Outside : uint8_t { Zeros, Border, Reflection };

struct GridOptions {
  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  /// -1 and 1 are the centres of the first and last elements, not their outer edges.
  bool aligns_corners = false;
};

/// `x` is [n, c, spatial...] and `grid` is [n, result's spatial..., coordinates], with the
/// coordinate on the last axis of `x` first.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridOptions& options = {});

/// The grid for a result of `shape` [n, c, spatial...] under the maps `theta` [n, r, r + 1].
Tensor affine_grid(const Tensor& theta, const Shape& shape, bool aligns_corners = false);

struct RoiOptions {
  int64_t height = 1;
  int64_t width = 1;
  /// Along each side of a bin. With 0, about one for each element that the bin covers.
  int64_t samples = 0;
  double scale = 1;
  /// A region is shifted by half an element. Otherwise it covers at least one.
  bool is_half_pixel = true;
  /// Takes the largest weighted neighbour of any sample, not the mean of the samples.
  bool takes_maximum = false;
};

/// `x` is [n, c, h, w], `regions` is [r, 4] with left, top, right and bottom, and `images` is [r].
Tensor roi_align(const Tensor& x, const Tensor& regions, const Tensor& images,
                 const RoiOptions& options = {});

struct Deformation {
  /// [n, groups * taps * spatial rank, result's spatial...]: how far each tap moves.
  Tensor offsets;
  /// [n, groups * taps, result's spatial...]: scales what each tap reads.
  std::optional<Tensor> mask = {};
  int64_t groups = 1;
};

/// `conv` with taps that move.
Tensor deform_conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                   const Deformation& deformation, const Window& window = {}, int64_t groups = 1);

}  // namespace tilewright::ops
