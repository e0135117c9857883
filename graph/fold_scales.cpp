#include "graph/fold_scales.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "te/contraction.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using Values = std::unordered_map<Buffer, Array>;

/// sum(data * weights), where one axis of the result picks a slice of the constant weights.
struct WeightedSum {
  Expr data;
  Load weights;
  size_t channel_axis;
  size_t weights_axis;
};

/// x * scale + shift, for one channel.
struct Affine {
  double scale = 1;
  double shift = 0;
};

using Channels = std::vector<Affine>;

std::optional<WeightedSum> as_weighted_sum(const Stage& stage, const Values& constants) {
  const auto* reduce = stage.as<Reduce>();
  const Contraction sum = analyze_contraction(stage);
  if (!sum.sums_float_products()) return std::nullopt;
  for (const size_t side : {1, 0}) {
    const auto* weights = sum.factors[side].as<Load>();
    if (weights == nullptr || !constants.contains(weights->buffer)) continue;
    for (size_t axis = reduce->axes.size(); axis-- > 0;) {
      const auto found = std::ranges::find(weights->indices, Index(reduce->axes[axis]));
      if (found == weights->indices.end() || found->is_constant()) continue;
      const auto weights_axis = static_cast<size_t>(found - weights->indices.begin());
      if (reduce->axes[axis].extent() != weights->buffer.shape()[weights_axis]) continue;
      return WeightedSum{sum.factors[1 - side], *weights, axis, weights_axis};
    }
  }
  return std::nullopt;
}

/// What `op` makes of `x` and the constant `k`, which is its first operand or its second.
Affine compose(Op op, Affine x, double k, bool is_k_first) {
  if (op == Op::Add) return {x.scale, x.shift + k};
  if (op == Op::Mul) return {x.scale * k, x.shift * k};
  if (op == Op::Div) return {x.scale / k, x.shift / k};
  return is_k_first ? Affine{-x.scale, k - x.shift} : Affine{x.scale, x.shift - k};
}

/// Reads a map as an affine function of one element, with constant coefficients for each channel.
struct AffineMatcher {
  Expr element;
  /// What `element` itself is, as a function of the sum.
  const Channels& before;
  Var channel;
  const Values& constants;

  [[nodiscard]] std::optional<Channels> match(const Expr& value) const {
    if (value == element) return before;
    if (const auto* parts = value.operands_of(Op::Fma)) {
      return match((*parts)[0] * (*parts)[1] + (*parts)[2]);
    }
    const auto* operation = value.as<Operation>();
    if (operation == nullptr || operation->op > Op::Div) return std::nullopt;
    const auto& [op, operands] = *operation;
    const bool is_k_first = op != Op::Div && is_coefficient(operands[0]);
    const Expr& k = operands[is_k_first ? 0 : 1];
    if (!is_coefficient(k)) return std::nullopt;
    std::optional<Channels> result = match(operands[is_k_first ? 1 : 0]);
    if (!result) return std::nullopt;
    const Stage table{Buffer("k", k.type(), {channel.extent()}), Map{{channel}, k}};
    const std::vector<double> ks = interpret(table, constants).reals();
    for (size_t c = 0; c < ks.size(); ++c) {
      if (!std::isfinite(ks[c])) return std::nullopt;
      (*result)[c] = compose(op, (*result)[c], ks[c], is_k_first);
    }
    return result;
  }

  [[nodiscard]] bool is_coefficient(const Expr& value) const {
    const auto is_known = [&](const Load& read) { return constants.contains(read.buffer); };
    return std::ranges::all_of(loads_in(value), is_known) &&
           std::ranges::all_of(vars_in(value), [&](const Var& var) { return var == channel; });
  }
};

/// Nothing if a product is not finite.
template <typename Real>
std::optional<Array> scale_weights(const Array& weights, size_t axis, const Channels& channels) {
  int64_t run = 1;
  for (size_t i = axis + 1; i < weights.dims().size(); ++i) run *= weights.dims()[i];
  Array scaled(weights.type(), weights.dims());
  const auto* from = reinterpret_cast<const Real*>(weights.data());
  auto* to = reinterpret_cast<Real*>(scaled.data());
  bool is_finite = true;
  for (int64_t i = 0; i < weights.size();) {
    for (const Affine& channel : channels) {
      for (const int64_t end = i + run; i < end; ++i) {
        to[i] = static_cast<Real>(from[i] * channel.scale);
        is_finite &= std::isfinite(to[i]);
      }
    }
  }
  return is_finite ? std::optional(scaled) : std::nullopt;
}

/// Sums with such weights are exact on masks and counts, and would not be with scaled ones.
bool are_whole(const Array& weights) {
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (const double weight = weights.at(i).real(); weight != std::trunc(weight)) return false;
  }
  return true;
}

class ScaleFolder {
 public:
  ScaleFolder(Graph& graph, const ScheduleConstraints& constraints)
      : graph_(graph), constraints_(constraints), flow_(graph.program) {
    for (const Stage& stage : graph.program.stages) {
      if (const auto* known = stage.as<Constant>()) constants_.emplace(stage.tensor, known->data);
    }
  }

  void run() {
    std::vector<Stage>& stages = graph_.program.stages;
    for (size_t i = 0; i < stages.size(); ++i) {
      if (const auto sum = as_weighted_sum(stages[i], constants_)) fold(i, *sum);
    }
    stages.insert(stages.begin(), added_.begin(), added_.end());
    graph_.program = without_dead_stages(std::move(graph_.program));
  }

 private:
  /// Affine maps, each of which is the only use of the one before, and what they do together.
  struct Chain {
    std::vector<size_t> maps;
    Channels channels;
  };

  [[nodiscard]] Chain follow(size_t position, size_t channel_axis) const {
    const std::vector<Stage>& stages = graph_.program.stages;
    const Shape& shape = stages[position].tensor.shape();
    Chain chain{{}, Channels(shape[channel_axis].value())};
    while (!flow_.is_output[position] && flow_.readers[position].size() == 1) {
      const size_t next = flow_.readers[position].front();
      const auto* map = stages[next].as<Map>();
      if (map == nullptr || stages[next].tensor.shape() != shape) break;
      const AffineMatcher matcher{load(stages[position].tensor, as_indices(map->axes)),
                                  chain.channels, map->axes[channel_axis], constants_};
      std::optional<Channels> channels = matcher.match(map->value);
      if (!channels) break;
      chain.channels = std::move(*channels);
      chain.maps.push_back(next);
      if (constraints_.stages.contains(stages[next].name()))
        break;  // Only a chain's last map stays.
      position = next;
    }
    return chain;
  }

  void fold(size_t position, const WeightedSum& sum) {
    const auto [maps, channels] = follow(position, sum.channel_axis);
    const bool scales = std::ranges::any_of(channels, [](Affine c) { return c.scale != 1; });
    if (scales ? are_whole(constants_.at(sum.weights.buffer)) : maps.size() < 2) return;
    // Scaled weights would no longer fit the 16 bits that they came in.
    const Stage& original = graph_.program.stages[flow_.positions.at(sum.weights.buffer)];
    if (scales && original.as<Constant>()->exact_in) return;

    Stage& first = graph_.program.stages[position];
    const DType type = first.tensor.type();
    const Array shifts = Array::of_reals(type, {std::ssize(channels)},
                                         map_each(channels, [](Affine c) { return c.shift; }));
    if (!std::ranges::all_of(shifts.reals(), [](double x) { return std::isfinite(x); })) return;
    if (scales) {
      const auto scale = type == DType::F32 ? scale_weights<float> : scale_weights<double>;
      const auto scaled = scale(constants_.at(sum.weights.buffer), sum.weights_axis, channels);
      if (!scaled) return;
      const Buffer weights = add_constant(sum.weights.buffer.name(), *scaled);
      std::get<Reduce>(first.definition).values = {sum.data * load(weights, sum.weights.indices)};
      if (!contains(first.operands(), sum.weights.buffer)) {
        release_operand(graph_.program, flow_, sum.weights.buffer, position);
        constants_.at(sum.weights.buffer) = original.as<Constant>()->data;
      }
    }

    Stage& last = graph_.program.stages[maps.back()];
    auto& [axes, value] = std::get<Map>(last.definition);
    value = load(first.tensor, as_indices(axes));
    if (std::ranges::any_of(channels, [](Affine c) { return c.shift != 0; })) {
      value = value + load(add_constant(last.name() + "_shift", shifts), {axes[sum.channel_axis]});
    }
    for (const size_t map : std::span(maps).first(maps.size() - 1)) {
      const std::vector<size_t> nodes = graph_.origins[graph_.program.stages[map].tensor];
      append(graph_.origins[last.tensor], nodes);
    }
  }

  Buffer add_constant(std::string name, const Array& data) {
    added_.push_back({Buffer(std::move(name), data.type(), data.shape()), Constant{data}});
    return added_.back().tensor;
  }

  Graph& graph_;
  const ScheduleConstraints& constraints_;
  Dataflow flow_;
  Values constants_;
  std::vector<Stage> added_;
};

}  // namespace

void fold_scales(Graph& graph, const PassOptions& options) {
  ScaleFolder(graph, options.constraints).run();
}

}  // namespace tilewright
