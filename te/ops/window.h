// The sliding window that convolution and pooling share. Tensors are [n, c, spatial axes...].
#pragma once

#include <string>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// The Same kinds pad so that the output has size / stride elements, rounded up. An odd element of
/// padding goes to the upper or to the lower end.
enum class AutoPad : uint8_t { Explicit, SameUpper, SameLower };

/// An empty list stands for its default.
struct Window {
  std::vector<int64_t> strides = {};
  /// The leading pad of each spatial axis, then the trailing ones.
  std::vector<int64_t> pads = {};
  std::vector<int64_t> dilations = {};
  AutoPad auto_pad = AutoPad::Explicit;
  /// Keeps a last window that hangs over the padding, if it starts before the trailing pad.
  bool ceil_mode = false;
};

/// `values`, or `count` times `least` if there are none. Refuses other lengths and smaller numbers.
std::vector<int64_t> list_or_default(const std::vector<int64_t>& values, size_t count,
                                     int64_t least, std::string_view name);
/// `window` for `count` spatial axes, checked, and with its defaults filled in.
Window completed(Window window, size_t count);

/// A window's path along one spatial axis.
struct WindowAxis {
  Var output;  // d, h or w
  Var tap;     // rd, rh or rw
  Index input;
  int64_t stride = 1;
  int64_t dilation = 1;
  Index before;
  Index after;
  /// Where the last window ends in the padded input. Only ceil_mode goes beyond the trailing pad.
  Index reach;

  /// The position of the current tap in the padded input.
  [[nodiscard]] Index position() const { return Index(output) * stride + Index(tap) * dilation; }
};

class Sliding {
 public:
  /// Refuses a window that does not fit `x`.
  Sliding(const Tensor& x, const Shape& kernel, const Window& window);

  [[nodiscard]] const std::vector<WindowAxis>& spatial() const { return spatial_; }
  /// `n`, `c`, then the spatial axes of the output.
  [[nodiscard]] std::vector<Var> output_axes(const Var& n, const Var& c) const;
  [[nodiscard]] std::vector<Var> taps() const;

  /// `x` inside a border of `fill`, or `x` itself if no window leaves it.
  [[nodiscard]] Tensor pad(const Tensor& x, const Scalar& fill) const;
  /// Where the current tap lies in the padded input.
  [[nodiscard]] Point source(const Index& n, const Index& c) const;

 private:
  std::vector<WindowAxis> spatial_;
};

/// Axes named n, c, then w or h, w or d, h, w.
std::vector<Var> image_axes(const Shape& shape);

}  // namespace tilewright::ops
