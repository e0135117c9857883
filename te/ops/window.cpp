#include "te/ops/window.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::ops {
namespace {

std::string spatial_name(size_t axis, size_t count) {
  constexpr std::string_view kLetters = "dhw";
  if (count > kLetters.size()) return fmt::format("s{}", axis);
  return std::string(1, kLetters[kLetters.size() - count + axis]);
}

}  // namespace

std::vector<int64_t> list_or_default(const std::vector<int64_t>& values, size_t count,
                                     int64_t least, std::string_view name) {
  if (values.empty()) return std::vector(count, least);
  if (values.size() != count || std::ranges::min(values) < least) {
    refuse("the {} are {}; for this input, give {} numbers of {} or more", name, list_text(values),
           count, least);
  }
  return values;
}

Window completed(Window window, size_t count) {
  window.strides = list_or_default(window.strides, count, 1, "strides");
  window.dilations = list_or_default(window.dilations, count, 1, "dilations");
  window.pads = list_or_default(window.pads, 2 * count, 0, "pads");
  if (window.auto_pad != AutoPad::Explicit && std::ranges::max(window.pads) > 0) {
    refuse("the pads {} contradict auto_pad; give only one of the two", list_text(window.pads));
  }
  return window;
}

Sliding::Sliding(const Tensor& x, const Shape& kernel, const Window& window) {
  expect_least_rank(x, 3, "the input");
  const size_t count = x.rank() - 2;
  if (kernel.size() != count ||
      std::ranges::any_of(kernel, [](const Index& size) { return prove_at_most(size, 0); })) {
    refuse("the kernel is {}; for the input {}, give {} sizes of 1 or more", to_string(kernel),
           type_of(x), count);
  }
  const auto [strides, pads, dilations, auto_pad, ceil_mode] = completed(window, count);
  for (size_t i = 0; i < count; ++i) {
    const Index& input = x.shape()[i + 2];
    const Index stride = strides[i];
    const Index span = (kernel[i] - 1) * dilations[i] + 1;
    const auto reach = [&](const Index& windows) { return (windows - 1) * stride + span; };
    Index before = pads[i];
    Index after = pads[i + count];
    Index output = floor_div(before + input + after - span, stride) + 1;
    if (auto_pad != AutoPad::Explicit) {
      output = ceil_div(input, stride);
      const Index total = max(reach(output) - input, 0);
      before = floor_div(total + (auto_pad == AutoPad::SameLower ? 1 : 0), 2);
      after = total - before;
    } else if (ceil_mode) {
      output = min(ceil_div(before + input + after - span, stride) + 1,
                   ceil_div(before + input, stride));
    }
    if (prove_at_most(output, input == 0 ? -1 : 0)) {
      refuse(
          "the window spans {} elements, but axis {} of {} has {} with its padding; give a larger "
          "input, or more padding",
          to_string(span), i + 2, type_of(x), to_string(before + input + after));
    }
    const std::string name = spatial_name(i, count);
    spatial_.push_back({Var(name, output), Var("r" + name, kernel[i]), input, strides[i],
                        dilations[i], before, after, reach(output)});
  }
}

std::vector<Var> Sliding::output_axes(const Var& n, const Var& c) const {
  std::vector<Var> axes = {n, c};
  for (const WindowAxis& axis : spatial_) axes.push_back(axis.output);
  return axes;
}

std::vector<Var> Sliding::taps() const {
  return map_each(spatial_, [](const WindowAxis& axis) { return axis.tap; });
}

Tensor Sliding::pad(const Tensor& x, const Scalar& fill) const {
  const auto stays_inside = [](const WindowAxis& axis) {
    return axis.before == 0 && prove_at_most(axis.reach, axis.input);
  };
  if (std::ranges::all_of(spatial_, stays_inside)) return x;
  Shape shape = {x.shape()[0], x.shape()[1]};
  for (const WindowAxis& axis : spatial_) {
    shape.push_back(stays_inside(axis) ? axis.input : axis.reach);
  }
  const std::vector<Var> axes = image_axes(shape);
  Point source = as_indices(axes);
  Expr is_inside = true;
  for (size_t i = 0; i < spatial_.size(); ++i) {
    source[i + 2] = source[i + 2] - spatial_[i].before;
    is_inside = is_inside && in_range(source[i + 2], spatial_[i].input);
  }
  return compute("padded", axes, select(is_inside, x(source), fill));
}

Point Sliding::source(const Index& n, const Index& c) const {
  Point point = {n, c};
  for (const WindowAxis& axis : spatial_) point.push_back(axis.position());
  return point;
}

std::vector<Var> image_axes(const Shape& shape) {
  std::vector<Var> axes = {Var("n", shape.at(0)), Var("c", shape.at(1))};
  for (size_t i = 2; i < shape.size(); ++i) {
    axes.emplace_back(spatial_name(i - 2, shape.size() - 2), shape[i]);
  }
  return axes;
}

}  // namespace tilewright::ops
