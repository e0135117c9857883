#include "te/ops/signal.h"

#include <numbers>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/fourier.h"
#include "te/ops/reshape.h"

namespace tilewright::ops {
namespace {

Expr real(const Expr& value) { return cast(DType::F64, value); }

void expect_signal(const Tensor& x) {
  expect_float(x, "the signal");
  expect_least_rank(x, 2, "the signal");
  if (x.shape().back() == 1 || x.shape().back() == 2) return;
  refuse("the last axis of the signal {} must have size 1 if it is real, or 2; add such an axis",
         type_of(x));
}

}  // namespace

Tensor fourier_transform(const Tensor& x, int64_t axis, const FourierOptions& options) {
  expect_signal(x);
  const int along = resolve_axis(axis, x.rank());
  if (along == x.rank() - 1) {
    refuse("axis {} of {} holds the parts of a number; transform an earlier one", axis, type_of(x));
  }
  const Index& given = x.shape()[along];
  const bool is_from_half = options.is_one_sided && options.is_inverse;
  const bool is_to_half = options.is_one_sided && !options.is_inverse;
  if (is_to_half && x.shape().back() != 1) {
    refuse("the spectrum of the complex signal {} has two sides; ask for both", type_of(x));
  }
  const Index length = options.length.value_or(is_from_half ? 2 * (given - 1) : given);
  if (prove_at_most(length, 0)) refuse("the length is {}; give 1 or more", to_string(length));

  Shape others(x.shape().begin(), x.shape().end() - 1);
  others[along] = 1;
  const Shape shape = {element_count(others), length, x.shape().back()};
  const Tensor rows =
      compute("rows", shape, [&](const Index& row, const Index& j, const Index& part) {
        // The missing half of a spectrum mirrors the first, conjugated.
        Point at = unravel(row, others);
        at[along] = is_from_half ? min(j, length - j) : j;
        at.push_back(part);
        const Expr value = select(in_range(at[along], given), widen(x(at)), 0);
        return is_from_half ? choose(2 * j > length && part >= 1, -value, value) : value;
      });
  Shape result = x.shape();
  result[along] = is_to_half ? floor_div(length, 2) + 1 : length;
  result.back() = is_from_half ? 1 : 2;
  const Tensor spectra =
      transform_rows(rows, result[along], options.is_inverse ? 1 : -1,
                     options.is_inverse ? 1 / cast(rows.type(), length) : constant(rows.type(), 1));
  return compute("transformed", result, [&](const Point& at) {
    Point row(at.begin(), at.end() - 1);
    row[along] = 0;
    return cast(x.type(), spectra(ravel(row, others), at[along], at.back()));
  });
}

Tensor short_time_fourier_transform(const Tensor& x, const Index& step, const Index& length,
                                    const std::optional<Tensor>& window, bool is_one_sided) {
  expect_signal(x);
  expect_rank(x, 3, "the signal");
  const Index& samples = x.shape()[1];
  const Expr fits = step >= 1 && length >= 1 && length <= samples;
  const std::string rule = fmt::format(
      "frames of {} samples, {} apart, do not fit {}; both must be 1 or more, and a frame no "
      "longer "
      "than the signal",
      to_string(length), to_string(step), type_of(x));
  if (fits.is(0)) throw UserError(rule);
  if (window) expect_type(*window, x.type(), "the window, like the signal,");
  // At least one frame is evaluated, so that a signal which is too short fails the call.
  const Index count = floor_div(max(samples - length, 0), max(step, 1)) + 1;
  const Tensor frames =
      compute("frames", {x.shape()[0], count, length, x.shape()[2]}, [&](const Point& at) {
        const Expr value = guarded(fits, x(at[0], at[1] * step + at[2], at[3]), rule);
        return window ? value * conform(*window, {length}, "the window")(at[2]) : value;
      });
  return fourier_transform(with_size_check(frames, {fits, rule}), 2,
                           {.is_one_sided = is_one_sided});
}

Tensor cosine_window(DType type, const Index& size, const std::vector<double>& coefficients,
                     bool is_periodic) {
  const Index period = max(is_periodic ? size : size - 1, 1);
  return compute("window", {size}, [&](const Index& i) {
    Expr total = constant(DType::F64, 0);
    for (size_t k = 0; k < coefficients.size(); ++k) {
      total = total + coefficients[k] * cos(angle(i * k, period));
    }
    return cast(type, total);
  });
}

Tensor mel_weights(DType type, const Index& bands, const Index& length, const Expr& sample_rate,
                   const Expr& lowest, const Expr& highest) {
  constexpr double kKnee = 700;  // Mels are proportional to log(1 + hertz / kKnee).
  const Expr low = log1p(real(lowest) / kKnee);
  const Expr step = (log1p(real(highest) / kKnee) - low) / real(bands + 2);
  const Expr is_valid = real(lowest) >= 0 && real(lowest) <= real(highest) &&
                        real(highest) * 2 <= real(sample_rate) && real(sample_rate) > 0;
  const std::string rule = "the edges must rise, and lie between 0 and half of the sample rate";
  if (is_valid.is(0)) throw UserError(rule);
  const Tensor corners = compute("corners", {bands + 2}, [&](const Index& i) {
    const Expr hertz = kKnee * expm1(low + real(i) * step);
    return require(is_valid, floor(real(length + 1) * hertz / real(sample_rate)), rule);
  });
  return compute("mel", {floor_div(length, 2) + 1, bands}, [&](const Index& k, const Index& band) {
    const Expr peak = corners(band + 1);
    const Expr foot = choose(real(k) < peak, corners(band), corners(band + 2));
    const Expr slope = choose(equal(foot, peak), 0, max((real(k) - foot) / (peak - foot), 0));
    return cast(type, choose(equal(real(k), peak), 1, slope));
  });
}

}  // namespace tilewright::ops
