#include "te/ops/quantize.h"

#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/conv.h"
#include "te/ops/elementwise.h"
#include "te/ops/matmul.h"
#include "te/ops/reduction.h"
#include "te/ops/reshape.h"
#include "te/quantization.h"

namespace tilewright::ops {
namespace {

constexpr int64_t kLongRow = 64;

bool is_single(const Tensor& parameter) { return element_count(parameter.shape()) == 1; }

void expect_integers(DType type, int most_bytes, std::string_view role) {
  if (is_integer(type) && byte_size(type) <= most_bytes) return;
  refuse("{} must hold integers of at most {} bits, not {}; quantise to i8 or u8", role,
         8 * most_bytes, to_string(type));
}

/// The element of a scale or a zero point that belongs to `x` at `at`.
Expr parameter_at(const Tensor& parameter, const Quantization& quantization, const Tensor& x,
                  Point at, std::string_view role) {
  if (quantization.block < 0) {
    refuse("the block size is {}; give a positive one, or 0 for none", quantization.block);
  }
  if (is_single(parameter)) return parameter(Point(parameter.rank()));
  const int axis = resolve_axis(quantization.axis, x.rank());
  if (quantization.block == 0) return conform(parameter, {x.shape()[axis]}, role)(at[axis]);
  Shape shape = x.shape();
  shape[axis] = ceil_div(shape[axis], quantization.block);
  at[axis] = floor_div(at[axis], quantization.block);
  return conform(parameter, shape, role)(at);
}

Expr zero_at(const Quantization& quantization, DType type, const Tensor& x, const Point& at) {
  const std::optional<Tensor>& zero = quantization.zero_point;
  return zero ? parameter_at(*zero, quantization, x, at, "the zero point") : constant(type, 0);
}

/// A parameter as a scalar, or ready to broadcast: a vector gets `later_axes` axes of size 1.
Tensor aligned(const Tensor& parameter, int later_axes) {
  if (is_single(parameter)) return reshape(parameter, {});
  return parameter.rank() == 1 ? unsqueeze(parameter, axis_range(1, later_axes + 1)) : parameter;
}

Tensor scalar_of(const Tensor& parameter, std::string_view role) {
  return conform(aligned(parameter, 0), {}, role);
}

/// `x` less its zero point, as i32.
Tensor centred(const Tensor& x, const std::optional<Tensor>& zero_point, int later_axes,
               std::string_view role) {
  expect_integers(x.type(), 1, role);
  if (!zero_point) return ops::cast(x, DType::I32);
  const std::string zero_role = fmt::format("the zero point of {}", role);
  expect_type(*zero_point, x.type(), zero_role);
  const Tensor zero = conform_broadcast(aligned(*zero_point, later_axes), x.shape(), zero_role);
  return compute("centred", x.shape(), [&](const Point& at) {
    return Dequantization{x(at), read_broadcast(zero, at), constant(DType::I32, 1)}.value();
  });
}

/// The least of the first of `ends` and the greatest of the second, in one pass over `reduced`.
std::vector<Expr> range_of(const std::string& name, const std::vector<Var>& axes,
                           const std::vector<Var>& reduced, const std::vector<Expr>& ends) {
  if (reduced.empty()) return ends;
  const Reducer range{"range",
                      {Scalar::highest(DType::F32), Scalar::lowest(DType::F32)},
                      [](const Reducer::Tuple& total, const Reducer::Tuple& next) {
                        return Reducer::Tuple{min(total[0], next[0]), max(total[1], next[1])};
                      }};
  const std::vector<Expr> found = reduce_tuple(range, reduced, ends);
  const Tensor least = compute(name + "_least", axes, found[0]);
  const Tensor greatest = compute(name + "_greatest", axes, found[1]);
  return {least(as_indices(axes)), greatest(as_indices(axes))};
}

/// `totals` stand for multiples of first_scale * second_scale. All broadcast to the totals.
Tensor requantize(const Tensor& totals, const Tensor& first_scale, const Tensor& second_scale,
                  const Tensor& scale, const Tensor& zero_point) {
  expect_float(scale, "the scale of the result");
  expect_type(first_scale, scale.type(), "each scale, like that of the result,");
  expect_type(second_scale, scale.type(), "each scale, like that of the result,");
  expect_integers(zero_point.type(), 1, "the zero point of the result");
  const Tensor factor =
      conform_broadcast(div(mul(first_scale, second_scale), scale), totals.shape(), "the scales");
  const Tensor zero = conform_broadcast(zero_point, totals.shape(), "the zero point of the result");
  return compute("requantized", totals.shape(), [&](const Point& at) {
    const auto real = [&](const Tensor& x) { return cast(DType::F32, read_broadcast(x, at)); };
    return Rounding{real(totals) * real(factor), read_broadcast(zero, at)}.value();
  });
}

}  // namespace

Tensor quantize(const Tensor& x, const Quantization& quantization, DType type,
                std::optional<DType> precision) {
  const Tensor& scale = quantization.scale;
  if (x.type() != DType::I32) expect_float(x, "the input");
  if (scale.type() != DType::I32) expect_float(scale, "the scale");
  expect_integers(type, 2, "the result");
  if (quantization.zero_point) {
    expect_type(*quantization.zero_point, type, "the zero point, like the result,");
  }
  const DType exact = precision.value_or(is_float(scale.type()) ? scale.type() : DType::F64);
  if (!is_float(exact)) refuse("the precision is {}; give a type of floats", to_string(exact));
  return compute("quantized", x.shape(), [&](const Point& at) {
    const Expr step = cast(exact, parameter_at(scale, quantization, x, at, "the scale"));
    return Rounding{widen(cast(exact, x(at)) / step), zero_at(quantization, type, x, at)}.value();
  });
}

Tensor dequantize(const Tensor& x, const Quantization& quantization, DType type) {
  expect_integers(x.type(), 4, "the input");
  expect_float(quantization.scale, "the scale");
  if (!is_float(type)) refuse("the result would be {}; ask for a type of floats", to_string(type));
  if (quantization.zero_point) {
    expect_type(*quantization.zero_point, x.type(), "the zero point, like the input,");
  }
  return compute("dequantized", x.shape(), [&](const Point& at) {
    const Expr scale = parameter_at(quantization.scale, quantization, x, at, "the scale");
    const Expr zero = zero_at(quantization, x.type(), x, at);
    return cast(type, Dequantization{x(at), zero, cast(working_type(type), scale)}.value());
  });
}

Quantized quantize_to_fit(const Tensor& x, bool is_per_slice) {
  constexpr int kSteps = 255;
  expect_type(x, DType::F32, "the input");
  const std::vector<Var> axes = make_axes(x.shape());
  const std::vector<Var> slices(axes.begin(), axes.begin() + (is_per_slice ? 1 : 0));
  std::vector<Var> others(axes.begin() + std::ssize(slices), axes.end());
  std::vector<Expr> ends(2, x(as_indices(axes)));
  // Threads share the rows out as they did when they wrote them, so those go first.
  if (others.size() > 1 && estimate(others.back().extent()) >= kLongRow) {
    ends = range_of("row", std::vector(axes.begin(), axes.end() - 1), {others.back()}, ends);
    others.pop_back();
  }
  ends = range_of("all", slices, others, ends);

  const Expr low = min(ends[0], 0);
  const Expr span = max(ends[1], 0) - low;
  const Tensor scale = compute("scale", slices, choose(equal(span, 0), 1, span / kSteps));
  const Tensor zero =
      compute("zero_point", slices, cast(DType::U8, round(-low / scale(as_indices(slices)))));
  return {quantize(x, {scale, zero, 0}, DType::U8), scale, zero};
}

Tensor integer_matmul(const Tensor& a, const Tensor& b, const std::optional<Tensor>& a_zero,
                      const std::optional<Tensor>& b_zero) {
  return matmul(centred(a, a_zero, 1, "the first factor"),
                centred(b, b_zero, 0, "the second factor"));
}

Tensor integer_conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& x_zero,
                    const std::optional<Tensor>& weights_zero, const Window& window,
                    int64_t groups) {
  const auto zero =
      x_zero ? std::optional(scalar_of(*x_zero, "the zero point of the input")) : std::nullopt;
  return conv(centred(x, zero, 0, "the input"),
              centred(weights, weights_zero, weights.rank() - 1, "the weights"), std::nullopt,
              window, groups);
}

Tensor scaled_integer_matmul(const Tensor& a, const Quantization& a_quantization, const Tensor& b,
                             const Quantization& b_quantization) {
  expect_float(a_quantization.scale, "the scale of the first factor");
  const Tensor totals = integer_matmul(a, b, a_quantization.zero_point, b_quantization.zero_point);
  const Tensor scale =
      mul(aligned(a_quantization.scale, b.rank() > 1 ? 1 : 0), aligned(b_quantization.scale, 0));
  return mul(ops::cast(totals, scale.type()),
             conform_broadcast(scale, totals.shape(), "the scales"));
}

Tensor quantized_matmul(const Quantized& a, const Quantized& b, const Tensor& scale,
                        const Tensor& zero_point) {
  const Tensor totals = integer_matmul(a.values, b.values, a.zero_point, b.zero_point);
  return requantize(totals, aligned(a.scale, b.values.rank() > 1 ? 1 : 0), aligned(b.scale, 0),
                    aligned(scale, 1), aligned(zero_point, 1));
}

Tensor quantized_conv(const Quantized& x, const Quantized& weights,
                      const std::optional<Tensor>& bias, const Tensor& scale,
                      const Tensor& zero_point, const Window& window, int64_t groups) {
  const Tensor totals =
      integer_conv(x.values, weights.values, x.zero_point, weights.zero_point, window, groups);
  if (bias) expect_type(*bias, DType::I32, "the bias");
  return requantize(
      bias ? add_channel_bias(totals, *bias) : totals, scalar_of(x.scale, "the scale of the input"),
      aligned(weights.scale, totals.rank() - 2), scalar_of(scale, "the scale of the result"),
      scalar_of(zero_point, "the zero point of the result"));
}

}  // namespace tilewright::ops
