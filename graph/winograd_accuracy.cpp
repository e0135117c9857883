#include "graph/winograd_accuracy.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/winograd_matrices.h"
#include "ir/error.h"
#include "ir/extents.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

using Window = Convolution::Window;

constexpr double kPromisedError = 1e-4;
constexpr double kRoundoff = 0x1p-24;
/// Between these, the transforms of a tile can neither overflow nor lose digits to underflow.
constexpr double kSmallestPeak = 0x1p-100;
constexpr double kLargestPeak = 0x1p100;

/// Where the weights lie in their array.
struct WeightPositions {
  int64_t filter_stride;
  int64_t channel_stride;
  /// The taps of the first filter and channel.
  std::vector<int64_t> taps;
};

std::optional<WeightPositions> locate_weights(const Convolution& convolution) {
  Index position = ravel(convolution.weights.indices, convolution.weights.buffer.shape());
  const auto take_stride = [&](const Var& axis) {
    const int64_t stride = position.coefficient(axis);
    position = position - Index(axis) * stride;
    return stride;
  };
  WeightPositions found{
      take_stride(convolution.filter), take_stride(convolution.channel), {position.offset()}};
  for (const Window& window : convolution.windows) {
    const int64_t stride = take_stride(window.tap);
    for (const int64_t first : std::vector(found.taps)) {
      for (int tap = 1; tap < window.taps(); ++tap) found.taps.push_back(first + (tap * stride));
    }
  }
  return position.is_constant() ? std::optional(found) : std::nullopt;
}

struct FilterProfile {
  double l1_norm = 0;
  /// The size of a running sum over the channels, for data of magnitude 1: the L2 norm if the
  /// channels' data are unrelated, and that of the channels' total if they are the same.
  double running_sum = 0;
  /// The part of the L1 norm in weights that equal those of the channel before.
  double repeated = 0;
  bool is_whole = true;
};

FilterProfile profile(const float* filter, int64_t channels, const WeightPositions& positions) {
  FilterProfile found;
  double squares = 0;
  double squared_totals = 0;
  for (const int64_t tap : positions.taps) {
    double total = 0;
    float previous = 0;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const float weight = filter[tap + (channel * positions.channel_stride)];
      found.l1_norm += std::abs(weight);
      if (weight == std::exchange(previous, weight)) found.repeated += std::abs(weight);
      found.is_whole = found.is_whole && weight == std::trunc(weight);
      squares += static_cast<double>(weight) * weight;
      total += weight;
    }
    squared_totals += total * total;
  }
  found.running_sum = std::sqrt(std::max(squares, squared_totals));
  return found;
}

/// Magnitudes as integers, which have the same order and put NaN above infinity.
Expr magnitude_bits(const Expr& value) { return bitcast(DType::I32, value) & 0x7fffffff; }

/// Builds stages that have the convolution's own axes, with other extents along its windows.
class TestBuilder {
 public:
  TestBuilder(const Stage& stage, const Convolution& convolution)
      : stage_(stage), convolution_(convolution) {}

  /// The largest magnitude over the channels, at each position of the data.
  Buffer add_peaks() {
    const Load& data = convolution_.data;
    const std::vector<Var> axes =
        axes_with([&](const Window& window) { return data.buffer.shape()[window.axis]; });
    const Var channel("c", convolution_.channel.extent());
    Substitution values = bind_vars(stage_.axes(), as_indices(axes));
    values.emplace(convolution_.channel, channel);
    std::vector<Index> at = substituter(values)(data.indices);
    for (const Window& window : convolution_.windows) at[window.axis] = axes[axis_of(window)];
    return add_maximum("peak", axes, {channel}, magnitude_bits(load(data.buffer, at)));
  }

  /// The largest of `peaks` under each tile of `size` results. A tile of 1 is a window.
  Buffer add_tile_peaks(const Buffer& peaks, int size) {
    const std::vector<Var> axes = axes_with([&](const Window& window) {
      return size == 1 ? window.position.extent() : window.tiles(size);
    });
    std::vector<Var> points;
    std::vector<Index> at = as_indices(axes);
    Expr is_inside = true;
    for (const Window& window : convolution_.windows) {
      const size_t axis = axis_of(window);
      const Var& point = points.emplace_back("r" + axes[axis].name(), window.points(size));
      at[axis] =
          (window.first_of_tile(at[axis], size) * window.stride) + (Index(point) * window.dilation);
      is_inside = is_inside && at[axis] < peaks.shape()[axis];
    }
    return add_maximum(size == 1 ? "window_peak" : "tile_peak", axes, points,
                       select(is_inside, load(peaks, at), 0));
  }

  std::vector<Stage> finish(int size, double spread, double largest_peak) && {
    const Buffer peaks = add_peaks();
    const Buffer tile_peaks = add_tile_peaks(peaks, size);
    const Buffer window_peaks = add_tile_peaks(peaks, 1);
    // Not literals, so that layers of one shape can share their code.
    const Buffer limits(stage_.name() + "_limits", DType::F32, {2});
    stages_.push_back({limits, Constant{Array::of_reals(DType::F32, {2}, {spread, largest_peak})}});

    const std::vector<Var> axes = make_axes(window_peaks.shape());
    std::vector<Index> tile = as_indices(axes);
    for (const Window& window : convolution_.windows) {
      tile[axis_of(window)] = window.tile_of(tile[axis_of(window)], size);
    }
    const Expr peak = bitcast(DType::F32, load(tile_peaks, tile));
    const Expr own_peak = bitcast(DType::F32, load(window_peaks, as_indices(axes)));
    const Expr is_accurate = peak <= own_peak * load(limits, {0}) && peak <= load(limits, {1}) &&
                             (peak >= kSmallestPeak || equal(peak, 0));
    stages_.push_back({Buffer(stage_.name() + "_suspect", DType::U8, window_peaks.shape()),
                       Map{axes, cast(DType::U8, !is_accurate)}});
    return std::move(stages_);
  }

 private:
  [[nodiscard]] size_t axis_of(const Window& window) const {
    const std::vector<Var> axes = stage_.axes();
    return std::ranges::find(axes, window.position) - axes.begin();
  }

  /// The filters' axis has the extent 1.
  [[nodiscard]] std::vector<Var> axes_with(const auto& extent_along) const {
    Shape shape = map_each(stage_.axes(), [&](const Var& axis) {
      return axis == convolution_.filter ? Index(1) : axis.extent();
    });
    for (const Window& window : convolution_.windows) shape[axis_of(window)] = extent_along(window);
    return make_axes(shape);
  }

  Buffer add_maximum(std::string_view role, const std::vector<Var>& axes, std::vector<Var> over,
                     const Expr& value) {
    const Buffer tensor(fmt::format("{}_{}", stage_.name(), role), DType::I32, extents_of(axes));
    stages_.push_back({tensor, Reduce{axes, std::move(over), max_reducer(DType::I32), {value}}});
    return tensor;
  }

  const Stage& stage_;
  const Convolution& convolution_;
  std::vector<Stage> stages_;
};

}  // namespace

// The error of a sum has three parts: the roundings in the transforms, those of the additions,
// which add up like random steps, and those of equal terms, which all go the same way. The factors
// lie above the worst that tests/driver/winograd_accuracy_test.cpp finds for each.
WinogradAccuracy::WinogradAccuracy(const Convolution& convolution, const Array& weights)
    : convolution_(convolution) {
  const std::optional<WeightPositions> positions = locate_weights(convolution);
  is_unfit_ = !positions;
  const auto* first = reinterpret_cast<const float*>(weights.data());
  const int64_t channels = convolution.channel.extent().value();
  const auto terms = static_cast<double>(channels);
  for (int64_t k = 0; positions && k < convolution.filter.extent().value(); ++k) {
    const FilterProfile filter =
        profile(first + (k * positions->filter_stride), channels, *positions);
    if (filter.l1_norm == 0) continue;
    is_unfit_ |= filter.is_whole || !(filter.l1_norm < kLargestPeak);
    const double roundings =
        6 + std::sqrt(terms) + (0.4 * terms * filter.repeated / filter.l1_norm);
    sum_error_ = std::max(sum_error_, roundings * filter.running_sum / filter.l1_norm);
    largest_norm_ = std::max(largest_norm_, filter.l1_norm);
  }
}

double WinogradAccuracy::tolerated_spread(int size) const {
  if (is_unfit_) return 0;
  double error = sum_error_;
  for (const Window& window : convolution_.windows) {
    error *= WinogradMatrices(size, window.taps(), static_cast<int>(window.stride)).error_gain();
  }
  // Data with the weights' own signs makes a running sum as large as the result can be.
  error += std::sqrt(static_cast<double>(convolution_.channel.extent().value())) / 2;
  return kPromisedError / (error * kRoundoff);
}

std::vector<Stage> WinogradAccuracy::test(const Stage& stage, int size) const {
  // A weight that is not finite spoils even a tile of zeros, which only a negative limit excludes.
  const double largest_peak = is_unfit_ ? -1 : kLargestPeak / std::max(largest_norm_, 1.0);
  return TestBuilder(stage, convolution_).finish(size, tolerated_spread(size), largest_peak);
}

}  // namespace tilewright
