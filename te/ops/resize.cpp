#include "te/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"

namespace tilewright::ops {
namespace {

constexpr std::string_view kNothingToResize = "an empty axis cannot be resized to a longer one";

Expr real(const Expr& value) { return cast(DType::F64, value); }

struct Fraction {
  Index numerator;
  Index denominator;
};

/// How the positions along one axis of the result map to those of the input.
class AxisMap {
 public:
  AxisMap(const Tensor& x, ResizedAxis resized, const ResizeOptions& options)
      : resized_(std::move(resized)), input_(x.shape()[resized_.axis]), options_(options) {
    if (input_ == 0 && prove_at_most(1, size())) {
      refuse("{}, as axis {} of {} would be; give it elements", kNothingToResize, axis(),
             type_of(x));
    }
  }

  [[nodiscard]] int64_t axis() const { return resized_.axis; }
  [[nodiscard]] const Index& size() const { return resized_.size; }
  [[nodiscard]] const Index& input() const { return input_; }
  [[nodiscard]] bool typically_shrinks() const { return estimate(size()) < estimate(input_); }

  [[nodiscard]] bool is_identity() const {
    return size() == input_ && !resized_.scale &&
           (!crops() || (resized_.start.is(0) && resized_.end.is(1)));
  }

  [[nodiscard]] Expr scale() const {
    if (resized_.scale) return real(*resized_.scale);
    const Fraction exact = ratio();
    return real(exact.numerator) / real(max(exact.denominator, 1));
  }

  /// As f64.
  [[nodiscard]] Expr position(const Index& i) const {
    if (const std::optional<Fraction> exact = exact_position(i)) {
      return real(exact->numerator) / real(exact->denominator);
    }
    const Expr length = resized_.scale ? scale() * real(input_) : real(size());
    Expr centre = (real(i) + 0.5) / scale();
    const Expr last = real(input_ - 1);
    switch (options_.coordinates) {
      case Coordinates::HalfPixel: return centre - 0.5;
      case Coordinates::HalfPixelSymmetric:
        return real(input_) / 2 * (1 - real(size()) / length) + centre - 0.5;
      case Coordinates::PytorchHalfPixel: return choose(size() > 1, centre - 0.5, 0);
      case Coordinates::HalfPixelUnshifted: return centre;
      case Coordinates::Asymmetric: return real(i) / scale();
      case Coordinates::AlignCorners:  // Always exact.
      case Coordinates::CropAndResize: break;
    }
    const Expr span = (real(resized_.end) - real(resized_.start)) * last;
    return real(resized_.start) * last +
           choose(size() > 1, real(i) * span / real(size() - 1), span / 2);
  }

  /// Whether element `i` takes the extrapolation value.
  [[nodiscard]] Expr is_outside(const Index& i) const {
    if (!crops()) return false;
    return position(i) < 0 || position(i) > real(input_ - 1);
  }

  [[nodiscard]] Index nearest(const Index& i) const {
    if (const std::optional<Fraction> exact = exact_position(i)) {
      const auto& [above, below] = *exact;
      switch (options_.rounding) {
        case Rounding::HalfDown: return clamped(ceil_div(2 * above - below, 2 * below));
        case Rounding::HalfUp: return clamped(floor_div(2 * above + below, 2 * below));
        case Rounding::Down: return clamped(floor_div(above, below));
        case Rounding::Up: return clamped(ceil_div(above, below));
        case Rounding::UpIfShrinking:
          if (!resized_.scale && prove_at_most(input_, size()))
            return clamped(floor_div(above, below));
      }
    }
    return clamped(looked_up("nearest", i, [&](const Index& j) { return rounded(position(j)); }));
  }

  /// The position, rounded down. As a formula it tells a schedule which rows a tile reads.
  [[nodiscard]] Index below(const Index& i) const {
    const std::optional<Fraction> exact = exact_position(i);
    if (exact && exact->denominator.is_constant()) {
      return floor_div(exact->numerator, exact->denominator);
    }
    return looked_up("below", i, [&](const Index& j) { return floor(position(j)); });
  }

  [[nodiscard]] Index clamped(const Index& index) const {
    return prove_in_range(index, input_) ? index : min(max(index, 0), input_ - 1);
  }

 private:
  [[nodiscard]] bool crops() const { return options_.coordinates == Coordinates::CropAndResize; }

  /// The whole float `value(i)`, from a table.
  [[nodiscard]] Index looked_up(std::string name, const Index& i,
                                const std::function<Expr(const Index&)>& value) const {
    const Var j("i", size());
    return to_index(compute(std::move(name), {j}, within_reach(cast(DType::I64, value(j))))(i));
  }

  /// A whole factor cancels even a symbolic size.
  [[nodiscard]] Fraction ratio() const {
    if (const Index up = floor_div(size(), input_); up != 0 && up * input_ == size())
      return {up, 1};
    if (const Index down = floor_div(input_, size()); down * size() == input_) return {1, down};
    return {size(), input_};
  }

  /// In whole numbers no rounding error can move a position across a tie.
  [[nodiscard]] std::optional<Fraction> exact_position(const Index& i) const {
    if (resized_.scale && options_.coordinates != Coordinates::AlignCorners) return std::nullopt;
    const auto [up, down] = ratio();
    const Index centre = (2 * i + 1) * down;
    switch (options_.coordinates) {
      case Coordinates::HalfPixel:
      case Coordinates::HalfPixelSymmetric: return Fraction{centre - up, 2 * up};
      case Coordinates::PytorchHalfPixel:
        if (!prove_at_most(2, size()) && !prove_at_most(down, up)) return std::nullopt;
        return Fraction{centre - up, 2 * up};
      case Coordinates::HalfPixelUnshifted: return Fraction{centre, 2 * up};
      case Coordinates::AlignCorners: return Fraction{i * (input_ - 1), max(size() - 1, 1)};
      case Coordinates::Asymmetric: return Fraction{i * down, up};
      case Coordinates::CropAndResize: break;
    }
    return std::nullopt;
  }

  [[nodiscard]] Expr rounded(const Expr& position) const {
    // A scale such as 1.2 is only as exact as an f32, and must still hit the ties that it means.
    const Expr place = real(cast(DType::F32, position));
    switch (options_.rounding) {
      case Rounding::HalfDown: return ceil(place - 0.5);
      case Rounding::HalfUp: return floor(place + 0.5);
      case Rounding::Down: return floor(place);
      case Rounding::Up: return ceil(place);
      case Rounding::UpIfShrinking: break;
    }
    return choose(scale() < 1, ceil(place), floor(place));
  }

  ResizedAxis resized_;
  Index input_;
  ResizeOptions options_;
};

/// Element i of the result is the sum over t of weights[i, t] * input[first + t], where `first`
/// puts half of the taps at or below the position of i.
Tensor filter_weights(const AxisMap& map, const ResizeOptions& options, DType type) {
  const bool is_cubic = options.interpolation == Interpolation::Cubic;
  const Expr squeeze = options.antialiases ? min(map.scale(), 1) : constant(DType::F64, 1);
  const Expr radius = choose(squeeze > 0, ceil((is_cubic ? 2 : 1) / squeeze), 1);
  const Index half = size_from("radius", within_reach(cast(DType::I64, radius)), 2);
  const auto weight = [&](const Index& i, const Index& t) {
    const Expr tap = floor(map.position(i)) + real(t + 1 - half);
    const Expr distance = abs(tap - map.position(i)) * squeeze;
    Expr value =
        is_cubic ? cubic_weight(distance, options.cubic_coefficient) : max(1 - distance, 0);
    if (!options.excludes_outside) return value;
    return choose(tap >= 0 && tap < real(map.input()), value, 0);
  };
  return compute("weights", {map.size(), 2 * half}, [&](const Index& i, const Index& t) {
    if (!options.antialiases && !options.excludes_outside) return cast(type, weight(i, t));
    const Var each("t", 2 * half);
    const Expr total = sum({each}, weight(i, each));
    return cast(type, weight(i, t) / choose(equal(total, 0), 1, total));
  });
}

Tensor interpolate(const Tensor& x, const AxisMap& map, const ResizeOptions& options) {
  constexpr int64_t kMostUnrolled = 4;
  const Tensor weights = filter_weights(map, options, x.type());
  const Index& taps = weights.shape()[1];
  Shape shape = x.shape();
  shape[map.axis()] = map.size();
  return compute("interpolated", shape, [&](const Point& at) {
    const Index& i = at[map.axis()];
    const Index first = map.below(i) + 1 - floor_div(taps, 2);
    const auto term = [&](const Index& t) {
      Point from = at;
      from[map.axis()] = map.clamped(first + t);
      return weights(i, t) * guarded(map.input() >= 1, x(from), std::string(kNothingToResize));
    };
    if (!taps.is_constant() || taps.value() > kMostUnrolled) {
      const Var t("t", taps);
      return sum({t}, term(t));
    }
    Expr total = term(0);
    for (int64_t t = 1; t < taps.value(); ++t) total = total + term(t);
    return total;
  });
}

Tensor interpolate(const Tensor& x, std::vector<AxisMap> maps, const ResizeOptions& options) {
  if (x.type() == DType::Bool) refuse("booleans cannot be interpolated; use the nearest mode");
  // The last axis needs a gather, so it goes while the tensor is small. Shrinking comes first.
  std::ranges::sort(maps, std::greater(), [](const AxisMap& map) {
    return std::pair(map.typically_shrinks(), map.axis());
  });
  const DType for_integers = byte_size(x.type()) > 2 ? DType::F64 : DType::F32;
  Tensor result = ops::cast(x, is_float(x.type()) ? working_type(x.type()) : for_integers);
  for (const AxisMap& map : maps) result = interpolate(result, map, options);
  if (is_float(x.type())) return ops::cast(result, x.type());
  return map_elements("rounded", result, [&](const Expr& v) { return cast(x.type(), round(v)); });
}

Tensor pick_nearest(const Tensor& x, const std::vector<AxisMap>& maps) {
  Shape shape = x.shape();
  for (const AxisMap& map : maps) shape[map.axis()] = map.size();
  return compute("resized", shape, [&](Point at) {
    Expr has_elements = true;
    for (const AxisMap& map : maps) {
      at[map.axis()] = map.nearest(at[map.axis()]);
      if (!prove_in_range(at[map.axis()], map.input())) {
        has_elements = has_elements && map.input() >= 1;
      }
    }
    return guarded(has_elements, x(at), std::string(kNothingToResize));
  });
}

}  // namespace

ResizedAxis scaled_axis(const Tensor& x, int64_t axis, const Expr& scale) {
  constexpr double kLargestScale = 0x1p24;
  constexpr int64_t kFinest = 256;
  const int position = resolve_axis(axis, x.rank());
  const Index& input = x.shape()[position];
  const Expr factor = cast(DType::F32, scale);
  const Expr is_valid = factor > 0 && factor <= kLargestScale;
  const std::string rule = "a scale must be above 0, and at most 2^24";
  if (is_valid.is(0)) refuse("the scale of axis {} is {}; {}", position, to_string(factor), rule);
  int64_t estimated = estimate(input);
  if (const auto* literal = factor.as<Literal>()) {
    const double value = literal->value.real();
    if (value == std::floor(value)) return {axis, input * static_cast<int64_t>(value)};
    if (const double parts = value * kFinest; parts == std::floor(parts)) {
      const Index size = floor_div(input * static_cast<int64_t>(parts), kFinest);
      const bool is_exact = size * kFinest == input * static_cast<int64_t>(parts);
      return {axis, size, is_exact ? std::nullopt : std::optional(factor)};
    }
    estimated = static_cast<int64_t>(value * static_cast<double>(estimated));
  }
  // In f32, 10 elements at the scale 0.7 give 7; the exact product is just below.
  const Expr size = cast(DType::I64, cast(DType::F32, input) * factor);
  return {axis,
          size_from(fmt::format("size_{}", position), require(is_valid, size, rule), estimated),
          factor};
}

std::vector<ResizedAxis> keeping_aspect(const Tensor& x, std::vector<ResizedAxis> bounds, Fit fit) {
  const auto input = [&](const ResizedAxis& bound) {
    return real(x.shape()[resolve_axis(bound.axis, x.rank())]);
  };
  std::optional<Expr> scale;
  for (const ResizedAxis& bound : bounds) {
    const Expr own = real(bound.size) / input(bound);
    scale = operate(fit == Fit::Inside ? Op::Min : Op::Max, {scale.value_or(own), own});
  }
  for (ResizedAxis& bound : bounds) {
    bound.scale = scale;
    bound.size = size_from(fmt::format("fitted_{}", resolve_axis(bound.axis, x.rank())),
                           cast(DType::I64, *scale * input(bound) + 0.5), estimate(bound.size));
  }
  return bounds;
}

Tensor resize(const Tensor& x, std::vector<ResizedAxis> axes, const ResizeOptions& options) {
  const Axes positions =
      resolve_axes(map_each(axes, [](const ResizedAxis& one) { return one.axis; }), x.rank());
  std::vector<AxisMap> maps;
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].axis = positions[i];
    if (prove_at_most(axes[i].size, -1)) {
      refuse("axis {} cannot get the size {}; give 0 or more", positions[i],
             to_string(axes[i].size));
    }
    maps.emplace_back(x, axes[i], options);
  }
  std::erase_if(maps, std::mem_fn(&AxisMap::is_identity));
  if (maps.empty()) return x;
  Tensor result = options.interpolation == Interpolation::Nearest ? pick_nearest(x, maps)
                                                                  : interpolate(x, maps, options);
  if (options.coordinates != Coordinates::CropAndResize) return result;
  return compute("extrapolated", result.shape(), [&](const Point& at) {
    Expr is_outside = false;
    for (const AxisMap& map : maps) is_outside = is_outside || map.is_outside(at[map.axis()]);
    return choose(is_outside, constant(x.type(), options.extrapolation), result(at));
  });
}

Expr cubic_weight(const Expr& distance, double coefficient) {
  const Expr& d = distance;
  const Expr inner = ((coefficient + 2) * d - (coefficient + 3)) * d * d + 1;
  const Expr outer = (((d - 5) * d + 8) * d - 4) * coefficient;
  return choose(d <= 1, inner, choose(d < 2, outer, 0));
}

}  // namespace tilewright::ops
