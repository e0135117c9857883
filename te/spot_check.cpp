#include "te/spot_check.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace tilewright {
namespace {

constexpr int64_t kFewestSpots = 16;
/// What it costs to prepare a stage for one spot.
constexpr double kSetUpSteps = 200;

/// For each axis of a stage, the axis of the result that fixes it.
using Fixed = std::vector<std::optional<size_t>>;

std::vector<Fixed> fixed_axes(const Program& kernel) {
  const std::vector<std::vector<size_t>> readers = kernel.readers();
  std::vector<Fixed> fixed(kernel.stages.size());
  for (size_t i = fixed.size(); i-- > 0;) {
    const Stage& stage = kernel.stages[i];
    fixed[i].resize(stage.axes().size());
    for (size_t axis = 0; axis < fixed[i].size(); ++axis) {
      std::set<std::optional<size_t>> sources;
      if (i + 1 == fixed.size()) sources.insert(axis);
      for (const size_t reader : readers[i]) {
        const std::vector<Index> own = as_indices(kernel.stages[reader].axes());
        for (const Load& read : kernel.stages[reader].reads()) {
          if (read.buffer != stage.tensor) continue;
          const auto same = std::ranges::find(own, read.indices[axis]);
          const bool follows = same != own.end() && same->as_var() &&
                               same->as_var()->extent() == stage.tensor.shape()[axis];
          sources.insert(follows ? fixed[reader][same - own.begin()] : std::nullopt);
        }
      }
      if (sources.size() == 1) fixed[i][axis] = *sources.begin();
    }
  }
  return fixed;
}

bool has_fixed_axis(const Fixed& fixed) {
  return std::ranges::any_of(fixed, [](const auto& source) { return source.has_value(); });
}

double steps_of(const Stage& stage, const SizeValues& sizes, const Fixed& fixed = {}) {
  if (!stage.is_piecewise()) return stage.is_computed() ? iteration_count(stage) : 0;
  std::vector<Var> axes = stage.axes();
  append(axes, stage.reduced_axes());
  const Substitution known(sizes.begin(), sizes.end());
  double steps = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (i < fixed.size() && fixed[i]) continue;
    steps *= static_cast<double>(estimate(substitute(axes[i].extent(), known)));
  }
  return steps;
}

std::vector<int64_t> pick_positions(int64_t size, int64_t count) {
  std::mt19937_64 random(size);
  std::set<int64_t> positions{0, size - 1};
  for (int64_t i = 2; i < count; ++i) positions.insert(static_cast<int64_t>(random() % size));
  return {positions.begin(), positions.end()};
}

}  // namespace

double interpreter_steps(const Program& program, const SizeValues& sizes) {
  double steps = 0;
  for (const Stage& stage : program.stages) steps += steps_of(stage, sizes);
  return steps;
}

Spots interpret_spots(const Program& kernel, std::unordered_map<Buffer, Array> inputs,
                      const SizeValues& sizes, double steps) {
  std::unordered_map<Buffer, Array>& values = inputs;
  const Buffer& result = kernel.stages.back().tensor;
  const std::vector<Fixed> fixed = fixed_axes(kernel);
  double per_spot = 1;
  for (size_t i = 0; i < fixed.size(); ++i) {
    if (has_fixed_axis(fixed[i]))
      per_spot += steps_of(kernel.stages[i], sizes, fixed[i]) + kSetUpSteps;
  }
  const auto count = std::max(static_cast<int64_t>(steps / per_spot), kFewestSpots);
  const bool is_serial = std::ranges::any_of(kernel.stages, [](const Stage& stage) {
    return stage.is_computed() && !stage.is_piecewise();
  });
  const std::vector<int64_t> dims = evaluate_shape(result.shape(), sizes);
  if (is_serial || contains(dims, 0) || dims.empty() ||
      interpreter_steps(kernel, sizes) <= std::max(steps, per_spot * kFewestSpots)) {
    SizeValues all_sizes = sizes;
    interpret_stages(kernel, values, all_sizes);
    Spots all{values.at(result), std::vector<int64_t>(values.at(result).size())};
    std::iota(all.positions.begin(), all.positions.end(), 0);
    return all;
  }

  // What a stage with no fixed axis reads has none either, so those can all run first.
  for (size_t i = 0; i < fixed.size(); ++i) {
    const Stage& stage = kernel.stages[i];
    values.emplace(stage.tensor,
                   has_fixed_axis(fixed[i])
                       ? Array(stage.tensor.type(), evaluate_shape(stage.tensor.shape(), sizes))
                       : interpret(stage, values, sizes));
  }
  Spots spots{values.at(result), pick_positions(values.at(result).size(), count)};
  for (const int64_t position : spots.positions) {
    const std::vector<Index> at = unravel(position, spots.values.shape());
    for (size_t i = 0; i < fixed.size(); ++i) {
      if (!has_fixed_axis(fixed[i])) continue;
      const Stage& stage = kernel.stages[i];
      SizeValues slice = sizes;
      for (size_t axis = 0; axis < fixed[i].size(); ++axis) {
        if (fixed[i][axis]) slice.emplace(stage.axes()[axis], at[*fixed[i][axis]].value());
      }
      interpret_slice(stage, values, slice, values.at(stage.tensor));
    }
  }
  return spots;
}

}  // namespace tilewright
