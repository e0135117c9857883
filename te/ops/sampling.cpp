#include "te/ops/sampling.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/conv.h"
#include "te/ops/indices.h"
#include "te/ops/reshape.h"

namespace tilewright::ops {
namespace {

/// Integers are sampled as floats.
DType sample_type(DType type) { return is_float(type) ? working_type(type) : DType::F64; }

struct Neighbour {
  Index index;
  Expr weight;
};

Index brought_inside(const Index& index, const Index& size, const GridOptions& options) {
  if (options.outside == Outside::Zeros) return index;
  if (options.outside == Outside::Border) return min(max(index, 0), size - 1);
  const Index period = max(options.aligns_corners ? 2 * size - 2 : 2 * size, 1);
  const Index phase = floor_mod(index, period);
  return min(phase, period - phase - (options.aligns_corners ? 0 : 1));
}

std::vector<Neighbour> neighbours(const Expr& position, const Index& size,
                                  const GridOptions& options) {
  constexpr double kFar = 0x1p40;  // Keeps an infinite position from making its weights NaN.
  constexpr double kCubicCoefficient = -0.75;
  const Expr place = min(max(position, -kFar), kFar);
  const auto index = [&](const Expr& whole, int offset) {
    return brought_inside(to_index(cast(DType::I64, whole)) + offset, size, options);
  };
  if (options.interpolation == Interpolation::Nearest) {
    return {{index(round(place), 0), constant(place.type(), 1)}};
  }
  const Expr below = floor(place);
  const Expr rest = place - below;
  if (options.interpolation == Interpolation::Linear) {
    return {{index(below, 0), 1 - rest}, {index(below, 1), rest}};
  }
  return map_each(std::vector{-1, 0, 1, 2}, [&](int offset) {
    const Expr distance = offset > 0 ? offset - rest : rest - offset;
    return Neighbour{index(below, offset), cubic_weight(distance, kCubicCoefficient)};
  });
}

/// `x` between its elements. `at` holds the leading indices, and `positions` has one for each axis
/// after the first two. Weighted neighbours are merged with `combine`.
Expr sample(const Tensor& x, const Point& at, const std::vector<Expr>& positions,
            const GridOptions& options, Op combine = Op::Add) {
  if (std::ssize(at) == x.rank()) {
    Expr is_inside = true;
    for (int i = 0; i < x.rank(); ++i) is_inside = is_inside && in_range(at[i], x.shape()[i]);
    const Expr element = select(is_inside, x(at), constant(x.type(), 0));
    const bool is_copy = options.interpolation == Interpolation::Nearest;
    return is_copy ? element : cast(sample_type(x.type()), element);
  }
  std::optional<Expr> total;
  for (const auto& [index, weight] :
       neighbours(positions[at.size() - 2], x.shape()[at.size()], options)) {
    Point deeper = at;
    deeper.push_back(index);
    Expr term = sample(x, deeper, positions, options, combine);
    if (!weight.is(1)) term = cast(term.type(), weight) * term;
    total = total ? operate(combine, {*total, term}) : term;
  }
  return *total;
}

/// Each further axis multiplies the neighbours, which are all written out.
void expect_image(const Tensor& x) {
  constexpr int kHighestRank = 6;
  expect_least_rank(x, 3, "the input");
  if (x.rank() <= kHighestRank) return;
  refuse("the input {} has {} spatial axes; sample at most {} at a time", type_of(x), x.rank() - 2,
         kHighestRank - 2);
}

/// The bins of the regions along one axis of the image.
struct Bins {
  Tensor starts;
  Tensor sizes;
  /// Samples for each bin, as floats.
  Tensor counts;
  /// Runs over as many samples as any region has.
  Var sample;

  [[nodiscard]] Expr has_sample(const Index& region) const {
    return cast(counts.type(), Index(sample)) < counts(region);
  }
  [[nodiscard]] Expr position(const Index& region, const Index& bin) const {
    const auto real = [&](const Index& index) { return cast(sizes.type(), index); };
    return starts(region) + real(bin) * sizes(region) +
           (real(sample) + 0.5) * sizes(region) / counts(region);
  }
};

Bins bins_of(const Tensor& regions, int column, int64_t bins, const RoiOptions& options) {
  constexpr int kMostSamples = 1 << 12;
  const std::string name = column == 0 ? "x" : "y";
  const Var r("r", regions.shape()[0]);
  const auto edge = [&](int which) {
    return widen(regions(r, which)) * options.scale - (options.is_half_pixel ? 0.5 : 0);
  };
  const Expr length = edge(column + 2) - edge(column);
  const Tensor sizes =
      compute("bin_" + name, {r}, (options.is_half_pixel ? length : max(length, 1)) / bins);
  const Expr count = options.samples > 0
                         ? constant(sizes.type(), static_cast<double>(options.samples))
                         : max(ceil(sizes(r)), 0);
  const Tensor counts = compute(
      "counts_" + name, {r},
      require(count <= kMostSamples, count,
              fmt::format("a bin needs more than {} samples along a side; check that the regions "
                          "are finite and near the image, or lower the sampling ratio",
                          kMostSamples)));
  const Index most =
      options.samples > 0
          ? Index(std::min<int64_t>(options.samples, kMostSamples))
          : size_from("samples_" + name, max(maximum({r}, cast(DType::I64, counts(r))), 0), 2);
  return {compute("start_" + name, {r}, edge(column)), sizes, counts, Var("s" + name, most)};
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridOptions& options) {
  expect_image(x);
  expect_float(grid, "the grid");
  expect_rank(grid, x.rank(), "the grid, like the input,");
  const int spatial = x.rank() - 2;
  Shape grid_shape = grid.shape();
  grid_shape.front() = x.shape()[0];
  grid_shape.back() = spatial;
  const Tensor points = conform(grid, grid_shape, "the grid");

  Shape shape = {x.shape()[0], x.shape()[1]};
  shape.insert(shape.end(), grid_shape.begin() + 1, grid_shape.end() - 1);
  const std::vector<Var> axes = image_axes(shape);
  Point entry = as_indices(axes);
  entry.erase(entry.begin() + 1);
  entry.emplace_back();
  std::vector<Expr> positions;
  for (int i = 0; i < spatial; ++i) {
    entry.back() = spatial - 1 - i;
    const Expr shifted = widen(points(entry)) + 1;
    const Expr size = cast(shifted.type(), x.shape()[i + 2]);
    positions.push_back(options.aligns_corners ? shifted / 2 * (size - 1)
                                               : (shifted * size - 1) / 2);
  }
  return compute("sampled", axes,
                 cast(x.type(), sample(x, {axes[0], axes[1]}, positions, options)));
}

Tensor affine_grid(const Tensor& theta, const Shape& shape, bool aligns_corners) {
  expect_float(theta, "theta");
  if (shape.size() != 4 && shape.size() != 5) {
    refuse("the size is {}; give [n, c, h, w] or [n, c, d, h, w]", to_string(shape));
  }
  const int spatial = static_cast<int>(shape.size()) - 2;
  const Tensor maps = conform(theta, {shape[0], spatial, spatial + 1}, "theta, given the size,");
  Shape result = shape;
  result.erase(result.begin() + 1);
  result.emplace_back(spatial);
  return compute("grid", result, [&](const Point& at) {
    Expr total = widen(maps(at[0], at.back(), spatial));
    for (int i = 0; i < spatial; ++i) {
      const Expr size = cast(total.type(), shape[i + 2]);
      const Expr twice = cast(total.type(), 2 * at[i + 1]);
      const Expr place = aligns_corners ? twice / max(size - 1, 1) : (twice + 1) / size;
      total = total + widen(maps(at[0], at.back(), spatial - 1 - i)) * (place - 1);
    }
    return cast(theta.type(), total);
  });
}

Tensor roi_align(const Tensor& x, const Tensor& regions, const Tensor& images,
                 const RoiOptions& options) {
  expect_float(x, "the input");
  expect_rank(x, 4, "the input");
  expect_type(regions, x.type(), "the regions, like the input,");
  expect_rank(regions, 2, "the regions");
  expect_indices(images);
  if (options.height < 1 || options.width < 1 || options.samples < 0) {
    refuse("there are {} by {} bins with the sampling ratio {}; give 1 or more bins, and 0 or more",
           options.height, options.width, options.samples);
  }
  const Index& count = regions.shape()[0];
  const Tensor boxes = conform(regions, {count, 4}, "the regions");
  const Bins rows = bins_of(boxes, 1, options.height, options);
  const Bins columns = bins_of(boxes, 0, options.width, options);
  const std::vector<Var> axes = image_axes({count, x.shape()[1], options.height, options.width});
  const Index r = axes[0];
  const Index image =
      checked_index(conform(images, {count}, "the batch indices")(r), x.shape()[0],
                    fmt::format("a batch index is out of range; it must lie in [0, {})",
                                to_string(x.shape()[0])));

  std::vector<Expr> positions = {rows.position(r, axes[2]), columns.position(r, axes[3])};
  Expr is_near = true;
  for (size_t i = 0; i < 2; ++i) {
    const Expr size = cast(positions[i].type(), x.shape()[i + 2]);
    is_near = is_near && positions[i] >= -1 && positions[i] <= size;
    positions[i] = min(max(positions[i], 0), size - 1);
  }
  const Op combine = options.takes_maximum ? Op::Max : Op::Add;
  const Expr value = select(
      is_near, sample(x, {image, axes[1]}, positions, {.outside = Outside::Border}, combine), 0);
  const Expr is_sample = rows.has_sample(r) && columns.has_sample(r);
  const std::vector<Var> samples = {rows.sample, columns.sample};
  const Expr total = rows.counts(r) * columns.counts(r);
  const Expr pooled = options.takes_maximum
                          ? maximum(samples, select(is_sample, value, Scalar::lowest(value.type())))
                          : sum(samples, select(is_sample, value, 0)) / total;
  return compute("pooled", axes, cast(x.type(), choose(total > 0, pooled, 0)));
}

Tensor deform_conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                   const Deformation& deformation, const Window& window, int64_t groups) {
  expect_float(x, "the input");
  expect_image(x);
  expect_rank(weights, x.rank(), "the weights, like the input,");
  const Index channels = weights.shape()[1] * groups;
  if (certainly_differ(x.shape()[1], channels) || deformation.groups < 1 ||
      floor_mod(channels, deformation.groups) != 0) {
    refuse(
        "the input {} does not fit the weights {} in {} groups and {} offset groups; weights are "
        "[filters, channels / groups, kernel...], and both counts must divide the channels",
        type_of(x), type_of(weights), groups, deformation.groups);
  }
  Shape input_shape = x.shape();
  input_shape[1] = channels;
  const Tensor image = conform(x, input_shape, "the input");
  const Shape kernel(weights.shape().begin() + 2, weights.shape().end());
  const Index taps = element_count(kernel);
  const Sliding sliding(x, kernel, window);

  // One channel for each tap of each channel, which a convolution of size 1 then sums.
  const std::vector<Var> axes =
      sliding.output_axes(Var("n", x.shape()[0]), Var("c", channels * taps));
  const Point column = unravel(axes[1], {channels, taps});
  const Index moved =
      floor_div(column[0], floor_div(channels, deformation.groups)) * taps + column[1];
  const auto per_tap = [&](const Tensor& tensor, size_t parts, size_t part, std::string_view role) {
    expect_type(tensor, x.type(), role);
    Shape shape = map_each(axes, std::mem_fn(&Var::extent));
    Point at = as_indices(axes);
    shape[1] = taps * deformation.groups * parts;
    at[1] = moved * parts + part;
    return widen(conform(tensor, shape, role)(at));
  };
  const Point tap = unravel(column[1], kernel);
  std::vector<Expr> positions;
  for (size_t i = 0; i < kernel.size(); ++i) {
    const WindowAxis& axis = sliding.spatial()[i];
    const Index regular = Index(axis.output) * axis.stride + tap[i] * axis.dilation - axis.before;
    positions.push_back(cast(working_type(x.type()), regular) +
                        per_tap(deformation.offsets, kernel.size(), i, "the offsets"));
  }
  Expr value = sample(image, {axes[0], column[0]}, positions, {});
  if (deformation.mask) value = value * per_tap(*deformation.mask, 1, 0, "the mask");

  Shape flat(x.rank(), 1);
  flat[0] = weights.shape()[0];
  flat[1] = weights.shape()[1] * taps;
  return conv(compute("columns", axes, cast(x.type(), value)), reshape(weights, flat), bias, {},
              groups);
}

}  // namespace tilewright::ops
