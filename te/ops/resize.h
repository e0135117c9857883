// Resampling a tensor to other sizes, as ONNX's Resize does it.
//
// Nearest neighbours are one read. Interpolation runs one axis at a time, with a small table of
// weights for each, which is a constant if the sizes are.
//
//   const Tensor y = ops::resize(x, {{2, 64}, {3, 64}}, {.interpolation = Interpolation::Linear});
#pragma once

#include <optional>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// Where element i of an axis of m lies among the n of the input.
enum class Coordinates : uint8_t {
  HalfPixel,           // (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  // The same, but centred where n * scale is not whole.
  PytorchHalfPixel,    // The same as HalfPixel, but 0 where m is 1.
  HalfPixelUnshifted,  // (i + 0.5) / scale
  AlignCorners,        // i * (n - 1) / (m - 1)
  Asymmetric,          // i / scale
  CropAndResize,       // As AlignCorners, from the start of the axis's region to its end.
};

/// Which neighbour is the nearest.
enum class Rounding : uint8_t { HalfDown, HalfUp, Down, Up, UpIfShrinking };

struct ResizeOptions {
  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Rounding rounding = Rounding::HalfDown;
  double cubic_coefficient = -0.75;
  /// Elements beyond the ends get no weight. Otherwise they repeat the ends.
  bool excludes_outside = false;
  /// Widens the filter on an axis that shrinks.
  bool antialiases = false;
  /// CropAndResize: the result where a region leaves the input.
  double extrapolation = 0;
};

struct ResizedAxis {
  int64_t axis = 0;
  Index size;
  /// A float. Without one, the scale is the exact ratio of the sizes.
  std::optional<Expr> scale = {};
  /// CropAndResize: the region, as floats. 0 is the first element and 1 the last.
  Expr start = 0.0;
  Expr end = 1.0;
};

/// The axis with `scale` times its size, rounded down. The float may arrive at run time.
ResizedAxis scaled_axis(const Tensor& x, int64_t axis, const Expr& scale);

enum class Fit : uint8_t { Inside, Around };

/// `bounds` with one common scale: the largest that fits inside them, or the smallest around them.
std::vector<ResizedAxis> keeping_aspect(const Tensor& x, std::vector<ResizedAxis> bounds, Fit fit);

/// Integers are interpolated as floats, then rounded and saturated.
Tensor resize(const Tensor& x, std::vector<ResizedAxis> axes, const ResizeOptions& options = {});

/// The weight of an element at `distance` in cubic interpolation, by Keys's kernel.
Expr cubic_weight(const Expr& distance, double coefficient);

}  // namespace tilewright::ops
