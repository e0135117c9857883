#include "te/ops/conv_transpose.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/ops/conv.h"
#include "te/ops/pad.h"

namespace tilewright::ops {
namespace {

/// Phases of one axis that have equally many taps.
struct PhaseRun {
  int64_t first = 0;
  int64_t count = 0;
  int64_t taps = 0;
};

/// The x with a * x = 1 modulo `modulus`, by Euclid's algorithm. The two have no common factor.
int64_t modular_inverse(int64_t a, int64_t modulus) {
  int64_t inverse = 0;
  int64_t next = 1;
  for (int64_t remainder = modulus; a != 0;) {
    const int64_t quotient = remainder / a;
    inverse = std::exchange(next, inverse - quotient * next);
    remainder = std::exchange(a, remainder % a);
  }
  return (inverse % modulus + modulus) % modulus;
}

/// One spatial axis. A position counts from the start of the result before its pads are removed.
struct PhasedAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Index before = 0;
  Index output = 0;

  /// Only its multiples are positions that a tap reaches.
  [[nodiscard]] int64_t grain() const { return std::gcd(stride, dilation); }
  [[nodiscard]] int64_t period() const { return stride / grain(); }
  /// How many input elements apart two successive taps of a phase read.
  [[nodiscard]] int64_t spacing() const { return dilation / grain(); }

  [[nodiscard]] Index phase_at(const Index& position) const {
    return floor_mod(floor_div(position, grain()) * modular_inverse(spacing(), period()), period());
  }
  /// The input element whose first tap of that phase lands on `position`.
  [[nodiscard]] Index element_at(const Index& position) const {
    return floor_div(position, stride) - floor_div(phase_at(position) * dilation, stride);
  }
  /// The range of `element_at` over the result.
  [[nodiscard]] Index first_element() const {
    return floor_div(before, stride) - floor_div(Index(period() - 1) * dilation, stride);
  }
  [[nodiscard]] Index last_element() const { return floor_div(before + output - 1, stride); }

  [[nodiscard]] std::vector<PhaseRun> runs() const {
    const int64_t longer = kernel % period();
    std::vector<PhaseRun> all = {{0, longer, kernel / period() + 1},
                                 {longer, period() - longer, kernel / period()}};
    std::erase_if(all, [](const PhaseRun& run) { return run.count == 0 || run.taps == 0; });
    return all;
  }
};

void check_operands(const Tensor& x, const Tensor& weights, int64_t groups) {
  expect_least_rank(x, 3, "the input");
  expect_rank(weights, x.rank(), "the weights, like the input,");
  expect_type(weights, x.type(), "the weights, like the input,");
  const Index& channels = weights.shape()[0];
  if (certainly_differ(x.shape()[1], channels)) {
    refuse(
        "the input {} has {} channels, but the weights {} expect {}; weights are [channels, "
        "filters / groups, kernel...]",
        type_of(x), to_string(x.shape()[1]), type_of(weights), to_string(channels));
  }
  if (groups < 1 || floor_mod(channels, groups) != 0) {
    refuse("{} channels cannot form {} groups; the group count must be positive and divide them",
           to_string(channels), groups);
  }
  for (int i = 2; i < weights.rank(); ++i) {
    if (weights.shape()[i].is_constant() && weights.shape()[i] != 0) continue;
    refuse(
        "the kernel of the weights {} must have constant sizes of 1 or more; fix them with --dim",
        type_of(weights));
  }
}

std::vector<PhasedAxis> phased_axes(const Tensor& x, const Tensor& weights,
                                    const TransposedWindow& given) {
  const size_t count = x.rank() - 2;
  const Window window = completed(given.window, count);
  const auto extra = list_or_default(given.output_padding, count, 0, "output_padding");
  const bool has_shape = !given.output_shape.empty();
  if (has_shape && given.output_shape.size() != count) {
    refuse("the output shape is {}; for the input {}, give {} spatial sizes",
           to_string(given.output_shape), type_of(x), count);
  }
  std::vector<PhasedAxis> axes;
  for (size_t i = 0; i < count; ++i) {
    PhasedAxis axis{weights.shape()[i + 2].value(), window.strides[i], window.dilations[i]};
    const Index& input = x.shape()[i + 2];
    const Index whole =
        (input - 1) * axis.stride + Index(axis.kernel - 1) * axis.dilation + 1 + extra[i];
    axis.before = window.pads[i];
    axis.output = whole - window.pads[i] - window.pads[i + count];
    if (has_shape || window.auto_pad != AutoPad::Explicit) {
      axis.output = has_shape ? given.output_shape[i] : input * axis.stride;
      const Index removed = max(whole - axis.output, 0);
      axis.before = floor_div(removed + (window.auto_pad == AutoPad::SameUpper ? 0 : 1), 2);
    }
    if (prove_at_most(axis.output, 0)) {
      refuse("axis {} of the result would have {} of its {} elements; remove fewer", i + 2,
             to_string(axis.output), to_string(whole));
    }
    axes.push_back(axis);
  }
  return axes;
}

class Phases {
 public:
  Phases(Tensor x, Tensor weights, std::vector<PhasedAxis> axes, int64_t groups)
      : x_(std::move(x)), weights_(std::move(weights)), axes_(std::move(axes)), groups_(groups) {}

  /// The result at `at`, given that its phases on the first axes lie in `runs`.
  [[nodiscard]] Expr element(const Point& at, const std::vector<PhaseRun>& runs = {}) const {
    if (runs.size() == axes_.size()) return convolve(runs)(source(at, runs));
    const PhasedAxis& axis = axes_[runs.size()];
    const Index position = at[runs.size() + 2] + axis.before;
    const Expr is_reached = floor_mod(position, axis.grain()) <= 0;
    Expr value = constant(x_.type(), 0);
    for (const PhaseRun& run : axis.runs()) {
      std::vector<PhaseRun> longer = runs;
      longer.push_back(run);
      value = select(is_reached && in_range(axis.phase_at(position) - run.first, run.count),
                     element(at, longer), value);
    }
    return value;
  }

 private:
  /// The channels of the convolution for `runs`: group, a phase on each axis, then filter.
  [[nodiscard]] Shape channel_parts(const std::vector<PhaseRun>& runs) const {
    Shape parts = {groups_};
    for (const PhaseRun& run : runs) parts.emplace_back(run.count);
    parts.push_back(weights_.shape()[1]);
    return parts;
  }

  [[nodiscard]] Tensor filters(const std::vector<PhaseRun>& runs) const {
    const Shape parts = channel_parts(runs);
    const Index depth = floor_div(weights_.shape()[0], groups_);
    Shape shape = {element_count(parts), depth};
    for (const PhaseRun& run : runs) shape.emplace_back(run.taps);
    return compute("phase_weights", shape, [&](const Point& at) {
      const Point channel = unravel(at[0], parts);
      Point tap = {channel.front() * depth + at[1], channel.back()};
      for (size_t i = 0; i < runs.size(); ++i) {
        const Index reversed = runs[i].taps - 1 - at[i + 2];
        tap.push_back(runs[i].first + channel[i + 1] + reversed * axes_[i].period());
      }
      return weights_(tap);
    });
  }

  [[nodiscard]] Tensor convolve(const std::vector<PhaseRun>& runs) const {
    std::vector<Index> pads(2 * x_.rank());
    Window window;
    for (size_t i = 0; i < runs.size(); ++i) {
      const PhasedAxis& axis = axes_[i];
      pads[i + 2] = Index(runs[i].taps - 1) * axis.spacing() - axis.first_element();
      pads[i + 2 + x_.rank()] = axis.last_element() + 1 - x_.shape()[i + 2];
      window.dilations.push_back(axis.spacing());
    }
    return conv(pad(x_, pads), filters(runs), std::nullopt, window, groups_);
  }

  [[nodiscard]] Point source(const Point& at, const std::vector<PhaseRun>& runs) const {
    const Point filter = unravel(at[1], {groups_, weights_.shape()[1]});
    Point channel = {filter.front()};
    Point from = {at[0], 0};
    for (size_t i = 0; i < runs.size(); ++i) {
      const Index position = at[i + 2] + axes_[i].before;
      channel.push_back(runs[i].count == 1 ? 0 : axes_[i].phase_at(position) - runs[i].first);
      from.push_back(axes_[i].element_at(position) - axes_[i].first_element());
    }
    channel.push_back(filter.back());
    from[1] = ravel(channel, channel_parts(runs));
    return from;
  }

  Tensor x_;
  Tensor weights_;
  std::vector<PhasedAxis> axes_;
  int64_t groups_;
};

}  // namespace

Tensor conv_transpose(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                      const TransposedWindow& window, int64_t groups) {
  check_operands(x, weights, groups);
  const std::vector<PhasedAxis> spatial = phased_axes(x, weights, window);
  Shape input_shape = x.shape();
  input_shape[1] = weights.shape()[0];
  const Phases phases(conform(x, input_shape, "the input"), weights, spatial, groups);

  Shape shape = {x.shape()[0], weights.shape()[1] * groups};
  for (const PhasedAxis& axis : spatial) shape.push_back(axis.output);
  const std::vector<Var> axes = image_axes(shape);
  const Tensor result = compute("interleaved", axes, phases.element(as_indices(axes)));
  return bias ? add_channel_bias(result, *bias) : result;
}

}  // namespace tilewright::ops
