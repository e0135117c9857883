// Products, biases, norms, resizes and spectra.
#include <algorithm>

#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/einsum.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"
#include "te/ops/matmul.h"
#include "te/ops/normalization.h"
#include "te/ops/reduction.h"
#include "te/ops/reshape.h"
#include "te/ops/resize.h"
#include "te/ops/signal.h"
#include "te/ops/slice.h"

namespace tilewright::tensorflow {
namespace {

Tensor matmul(Call& call) {
  return ops::gemm(
      call.input(0), call.input(1), {},
      {.transpose_a = call.flag("transpose_a"), .transpose_b = call.flag("transpose_b")});
}

Tensor batch_matmul(Call& call) {
  const auto operand = [&](size_t position, const std::string& is_adjoint) {
    const Tensor x = call.input(position);
    ops::expect_least_rank(x, 2, "each operand");
    ops::Axes order = ops::axis_range(0, x.rank());
    if (call.flag(is_adjoint)) std::swap(order[x.rank() - 2], order.back());
    return ops::cast(ops::transpose(x, order), call.type("Tout", x.type()));
  };
  const Tensor left = operand(0, "adj_x");
  return ops::matmul(left, operand(1, "adj_y"));
}

Tensor bias_add(Call& call) {
  const Tensor x = call.input(0);
  ops::expect_least_rank(x, 2, "the input");
  const int channel = call.has_channels_last() ? x.rank() - 1 : 1;
  const Tensor bias = ops::conform(call.input(1), {x.shape()[channel]}, "the bias");
  return ops::add(x, ops::unsqueeze(bias, ops::axis_range(1, x.rank() - channel)));
}

/// In training mode the statistics are the batch's own. Keras 2 writes layer norms so.
Tensor batch_norm(Call& call) {
  const Tensor x = call.to_channels_first(call.input(0));
  ops::expect_least_rank(x, 4, "the input");
  Tensor mean = call.input(3);
  Tensor variance = call.input(4);
  if (call.flag("is_training", true)) {
    ops::Axes others = ops::axis_range(0, x.rank());
    others.erase(others.begin() + 1);
    const Tensor wide = ops::cast(x, ops::working_type(x.type()));
    mean = ops::reduce_mean(wide, others, false);
    const Tensor offset = ops::sub(wide, ops::unsqueeze(mean, others));
    variance = ops::reduce_mean(ops::mul(offset, offset), others, false);
  }
  return call.to_own_format(
      ops::batch_norm(x, call.input(1), call.input(2), mean, variance, call.real("epsilon", 1e-4)));
}

/// The batch norm of the first Inception graphs.
Tensor global_batch_norm(Call& call) {
  const Tensor x = call.to_channels_first(call.input(0));
  Tensor scale = call.input(4);
  if (!call.flag("scale_after_normalization")) {
    scale = ops::full(scale.shape(), Scalar::from_integer(scale.type(), 1));
  }
  return call.to_own_format(ops::batch_norm(x, scale, call.input(3), call.input(1), call.input(2),
                                            call.real("variance_epsilon")));
}

/// Here alpha scales the sum of the squares, not their mean.
Tensor lrn(Call& call) {
  const int64_t size = checked_add(checked_mul(2, call.integer("depth_radius", 5)), 1);
  return call.to_own_format(ops::lrn(call.to_channels_first(call.input(0)), size,
                                     call.real("alpha", 1) * static_cast<double>(size),
                                     call.real("beta", 0.5), call.real("bias", 1)));
}

/// What every resize is given.
struct Resizing {
  explicit Resizing(Call& call)
      : image(call.to_channels_first(call.input(0))),
        sizes(ops::sizes_from("size", call.values(1, "size", 2))),
        aligns_corners(call.flag("align_corners")),
        has_half_pixels(call.flag("half_pixel_centers")) {
    ops::expect_rank(call.input(0), 4, "the images");
    if (aligns_corners && has_half_pixels) {
      refuse("'align_corners' contradicts 'half_pixel_centers'; set only one of them");
    }
  }

  Tensor image;
  Shape sizes;
  bool aligns_corners;
  bool has_half_pixels;
};

Converter interpolation(ops::Interpolation kind) {
  return [kind](Call& call) {
    const Resizing to(call);
    ops::ResizeOptions options{kind, ops::Coordinates::Asymmetric};
    if (to.aligns_corners) options.coordinates = ops::Coordinates::AlignCorners;
    if (to.has_half_pixels) {
      options.coordinates = ops::Coordinates::HalfPixel;
      options.cubic_coefficient = -0.5;
      options.excludes_outside = kind == ops::Interpolation::Cubic;
    }
    const Tensor image = ops::cast(to.image, DType::F32);
    return call.to_own_format(ops::resize(image, {{2, to.sizes[0]}, {3, to.sizes[1]}}, options));
  };
}

/// TensorFlow computes positions in f32, whose rounding decides the ties between two neighbours.
Tensor nearest_positions(const Resizing& to, const Index& from, const Index& size) {
  const auto real = [](const Index& number) { return cast(DType::F32, number); };
  const Expr scale =
      to.aligns_corners ? real(from - 1) / real(max(size - 1, 1)) : real(from) / real(size);
  return compute("nearest", {size}, [&](const Index& i) {
    const Expr place = (real(i) + (to.has_half_pixels ? 0.5 : 0.0)) * scale;
    const Expr below = cast(DType::I64, place);
    const Expr rounds_up = Expr(to.aligns_corners) && place - floor(place) >= 0.5;
    return min(below + cast(DType::I64, rounds_up), Expr(from - 1));
  });
}

/// Whether those positions repeat each element `factor` times. Without half pixels, the first copy
/// lies on the edge between two, and falls short of it if the scale was rounded down too far.
bool repeats_evenly(const Resizing& to, const Index& factor) {
  if (to.aligns_corners || to.has_half_pixels) return to.has_half_pixels;
  if (!factor.is_constant() || factor == 0) return false;
  const auto copies = static_cast<float>(factor.value());
  return static_cast<double>(1 / copies) * copies > 1 - 0x1p-25;
}

Tensor resize_nearest(Call& call) {
  const Resizing to(call);
  Tensor image = to.image;
  for (const int axis : {2, 3}) {
    const Index from = image.shape()[axis];
    const Index& size = to.sizes[axis - 2];
    const Index factor = floor_div(size, from);
    const bool repeats = factor * from == size && repeats_evenly(to, factor);
    image = repeats ? ops::resize(image, {{axis, size}},
                                  {ops::Interpolation::Nearest, ops::Coordinates::Asymmetric,
                                   ops::Rounding::Down})
                    : ops::take(image, nearest_positions(to, from, size), axis);
  }
  return call.to_own_format(image);
}

Tensor real_fourier_transform(Call& call) {
  const Index length = ops::sizes_from("length", {call.value(1, "fft_length")}).front();
  return call.as_complex(ops::fourier_transform(ops::unsqueeze(call.input(0), {-1}), -2,
                                                {.length = length, .is_one_sided = true}));
}

Converter complex_part(int64_t part) {
  return [part](Call& call) { return ops::take(call.complex_input(0), Index(part), -1); };
}

Tensor magnitude(Call& call) { return ops::reduce_norm(call.complex_input(0), {-1}, false, 2); }

}  // namespace

Converters layer_converters() {
  return {
      {"BatchMatMul", batch_matmul},
      {"BatchMatMulV2", batch_matmul},
      {"BatchMatMulV3", batch_matmul},
      {"BatchNormWithGlobalNormalization", global_batch_norm},
      {"BiasAdd", bias_add},
      {"BiasAddV1", bias_add},
      {"ComplexAbs", magnitude},
      {"Einsum", [](Call& call) { return ops::einsum(call.text("equation"), call.all_inputs()); }},
      {"FusedBatchNorm", batch_norm},
      {"FusedBatchNormV2", batch_norm},
      {"FusedBatchNormV3", batch_norm},
      {"Imag", complex_part(1)},
      {"LRN", lrn},
      {"MatMul", matmul},
      {"ResizeBicubic", interpolation(ops::Interpolation::Cubic)},
      {"RFFT", real_fourier_transform},
      {"Real", complex_part(0)},
      {"ResizeBilinear", interpolation(ops::Interpolation::Linear)},
      {"ResizeNearestNeighbor", resize_nearest},
  };
}

}  // namespace tilewright::tensorflow
