// Operators that give an image other sizes, or read it between its elements.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/pad.h"
#include "te/ops/resize.h"
#include "te/ops/sampling.h"

namespace tilewright::onnx {
namespace {

using ops::Coordinates;
using ops::Interpolation;
using ops::Rounding;
using ResizedAxes = std::vector<ops::ResizedAxis>;

/// Before opset 13, an empty tensor stands for an input that is left out.
bool has_list(Call& call, size_t position) {
  const std::optional<Tensor> list = call.optional_input(position);
  return list && element_count(list->shape()) != 0;
}

std::vector<Expr> floats(Call& call, size_t position, std::string_view role) {
  ops::expect_float(call.input(position), quote(role));
  return call.elements(position);
}

void expect_length(size_t length, size_t wanted, std::string_view role) {
  if (length == wanted) return;
  refuse("'{}' has {} elements, but the axes call for {}; give that many", role, length, wanted);
}

ops::Axes listed_axes(Call& call, const Tensor& x) {
  return ops::resolve_axes(call.integers("axes", ops::axis_range(0, x.rank())), x.rank());
}

/// The sizes that an input lists for `axes` of `x`. One that data decides typically stays.
Shape listed_sizes(Call& call, size_t position, std::string_view role, const Tensor& x,
                   const ops::Axes& axes) {
  const std::vector<Expr> values = call.values(position);
  expect_length(values.size(), axes.size(), role);
  Shape sizes;
  for (size_t i = 0; i < axes.size(); ++i) {
    sizes.push_back(
        ops::depends_on_data(values[i])
            ? size_from(fmt::format("size_{}", axes[i]), values[i], estimate(x.shape()[axes[i]]))
            : to_index(values[i]));
  }
  return sizes;
}

ResizedAxes by_scales(const Tensor& x, const ops::Axes& axes, const std::vector<Expr>& scales) {
  expect_length(scales.size(), axes.size(), "scales");
  ResizedAxes resized;
  for (size_t i = 0; i < axes.size(); ++i)
    resized.push_back(ops::scaled_axis(x, axes[i], scales[i]));
  return resized;
}

ResizedAxes resized_axes(Call& call, const Tensor& x) {
  const ops::Axes axes = listed_axes(call, x);
  const auto fit = chosen<std::optional<ops::Fit>>(call, "keep_aspect_ratio_policy",
                                                   {{"stretch", std::nullopt},
                                                    {"not_larger", ops::Fit::Inside},
                                                    {"not_smaller", ops::Fit::Around}});
  const bool has_scales = has_list(call, 2);
  if (has_scales == has_list(call, 3)) {
    refuse("there are {} sizes; give exactly one of the two",
           has_scales ? "both scales and" : "neither scales nor");
  }
  if (has_scales) return by_scales(x, axes, floats(call, 2, "scales"));
  const Shape sizes = listed_sizes(call, 3, "sizes", x, axes);
  ResizedAxes resized;
  for (size_t i = 0; i < axes.size(); ++i) resized.push_back({axes[i], sizes[i]});
  return fit ? ops::keeping_aspect(x, resized, *fit) : resized;
}

ops::ResizeOptions resize_options(Call& call) {
  return {chosen<Interpolation>(call, "mode",
                                {{"nearest", Interpolation::Nearest},
                                 {"linear", Interpolation::Linear},
                                 {"cubic", Interpolation::Cubic}}),
          chosen<Coordinates>(call, "coordinate_transformation_mode",
                              {{"half_pixel", Coordinates::HalfPixel},
                               {"half_pixel_symmetric", Coordinates::HalfPixelSymmetric},
                               {"pytorch_half_pixel", Coordinates::PytorchHalfPixel},
                               {"tf_half_pixel_for_nn", Coordinates::HalfPixelUnshifted},
                               {"align_corners", Coordinates::AlignCorners},
                               {"asymmetric", Coordinates::Asymmetric},
                               {"tf_crop_and_resize", Coordinates::CropAndResize}}),
          chosen<Rounding>(call, "nearest_mode",
                           {{"round_prefer_floor", Rounding::HalfDown},
                            {"round_prefer_ceil", Rounding::HalfUp},
                            {"floor", Rounding::Down},
                            {"ceil", Rounding::Up}}),
          call.real("cubic_coeff_a", -0.75),
          call.flag("exclude_outside"),
          call.flag("antialias"),
          call.real("extrapolation_value", 0)};
}

/// Also Resize, before opset 11.
Tensor upsample(Call& call) {
  const Tensor x = call.input(0);
  const std::vector<Expr> scales =
      call.opset() < 9 ? map_each(
                             call.reals("scales"), [](double scale) { return Expr(scale); })
                       : floats(call, 1, "scales");
  const bool is_nearest = call.choice("mode", {"nearest", "linear", "bilinear"}) == "nearest";
  return ops::resize(x, by_scales(x, ops::axis_range(0, x.rank()), scales),
                     {is_nearest ? Interpolation::Nearest : Interpolation::Linear,
                      Coordinates::Asymmetric, Rounding::UpIfShrinking});
}

Tensor resize(Call& call) {
  if (call.opset() < 11) return upsample(call);
  const Tensor x = call.input(0);
  const ops::ResizeOptions options = resize_options(call);
  ResizedAxes axes = resized_axes(call, x);
  if (options.coordinates == Coordinates::CropAndResize) {
    const std::vector<Expr> region = floats(call, 1, "roi");
    expect_length(region.size(), 2 * axes.size(), "roi");
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].start = region[i];
      axes[i].end = region[i + axes.size()];
    }
  }
  return ops::resize(x, axes, options);
}

Tensor center_crop_pad(Call& call) {
  const Tensor x = call.input(0);
  const ops::Axes axes = listed_axes(call, x);
  const Shape sizes = listed_sizes(call, 1, "shape", x, axes);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  return ops::center_crop_pad(x, shape);
}

Tensor grid_sample(Call& call) {
  return ops::grid_sample(call.input(0), call.input(1),
                          {chosen<Interpolation>(call, "mode",
                                                 {{"linear", Interpolation::Linear},
                                                  {"bilinear", Interpolation::Linear},
                                                  {"nearest", Interpolation::Nearest},
                                                  {"cubic", Interpolation::Cubic},
                                                  {"bicubic", Interpolation::Cubic}}),
                           chosen<ops::Outside>(call, "padding_mode",
                                                {{"zeros", ops::Outside::Zeros},
                                                 {"border", ops::Outside::Border},
                                                 {"reflection", ops::Outside::Reflection}}),
                           call.flag("align_corners")});
}

Tensor affine_grid(Call& call) {
  return ops::affine_grid(call.input(0), ops::sizes_from("size", call.values(1)),
                          call.flag("align_corners"));
}

Tensor roi_align(Call& call) {
  const bool is_half_pixel =
      call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  return ops::roi_align(call.input(0), call.input(1), call.input(2),
                        {call.integer("output_height", 1), call.integer("output_width", 1),
                         call.integer("sampling_ratio", 0), call.real("spatial_scale", 1),
                         is_half_pixel, call.choice("mode", {"avg", "max"}) == "max"});
}

}  // namespace

Converters resampling_converters() {
  return {
      {"AffineGrid", affine_grid}, {"CenterCropPad", center_crop_pad},
      {"GridSample", grid_sample}, {"Resize", resize},
      {"RoiAlign", roi_align},     {"Upsample", upsample},
  };
}

}  // namespace tilewright::onnx
