#include "graph/apply_winograd.h"

#include <unordered_map>
#include <unordered_set>

#include "graph/fold_constants.h"
#include "graph/winograd_accuracy.h"
#include "graph/winograd_costs.h"
#include "graph/winograd_matrices.h"
#include "ir/error.h"
#include "ir/extents.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

using Window = Convolution::Window;

std::string option_for(int size) { return size == 1 ? "direct" : fmt::format("f{}", size); }

std::string stage_name(const Stage& direct, int size, std::string_view suffix) {
  return fmt::format("{}_{}_{}", direct.name(), option_for(size), suffix);
}

/// `cases[axis]`, as a chain of selects.
Expr one_of(const Var& axis, const std::vector<Expr>& cases) {
  Expr value = cases.back();
  for (size_t i = cases.size() - 1; i-- > 0;) value = select(Index(axis) <= i, cases[i], value);
  return value;
}

/// The stages that replace one convolution. All but the first and the last have one axis for each
/// window, then the tile, and then the channel or the filter.
class Rewrite {
 public:
  Rewrite(const Stage& direct, const Convolution& convolution, int size)
      : direct_(direct), conv_(convolution), size_(size) {
    for (const Window& window : conv_.windows) {
      matrices_.emplace_back(size, window.taps(), static_cast<int>(window.stride));
      points_.emplace_back(matrices_.back().points());
    }
    for (const Var& axis : direct.axes()) {
      if (axis == conv_.filter) continue;
      tiled_axes_.push_back(axis);
      const Window* window = window_along(axis);
      tile_counts_.push_back(window != nullptr ? window->tiles(size) : axis.extent());
    }
  }

  std::vector<Stage> run() && {
    const Buffer weights = add_weights();
    const Buffer inputs = add_inputs(add_border());
    const Buffer outputs = add_outputs(add_products(inputs, weights));

    std::vector<Index> at = map_each(conv_.windows, [&](const Window& window) {
      return floor_mod(floor_div(window.position, window.dilation), size_);
    });
    const auto tile = map_each(tiled_axes_, [&](const Var& axis) -> Index {
      const Window* window = window_along(axis);
      return window != nullptr ? window->tile_of(axis, size_) : Index(axis);
    });
    append(at, std::vector<Index>{ravel(tile, tile_counts_), conv_.filter});
    stages_.push_back({direct_.tensor, Map{direct_.axes(), load(outputs, at)}, direct_.layout});
    return std::move(stages_);
  }

 private:
  [[nodiscard]] const Window* window_along(const Var& axis) const {
    const auto found = std::ranges::find(conv_.windows, axis, &Window::position);
    return found != conv_.windows.end() ? &*found : nullptr;
  }

  Buffer add(std::string_view suffix, const std::vector<Var>& axes, Definition definition,
             Role role = Role::None, std::optional<size_t> unrolled_axis = {}) {
    const Buffer tensor(stage_name(direct_, size_, suffix), direct_.tensor.type(),
                        extents_of(axes));
    stages_.push_back({.tensor = tensor,
                       .definition = std::move(definition),
                       .role = role,
                       .unrolled_axis = unrolled_axis});
    return tensor;
  }

  [[nodiscard]] Reduce sum(const std::vector<Var>& axes, std::vector<Var> over,
                           const Expr& value) const {
    return {axes, std::move(over), sum_reducer(direct_.tensor.type()), {value}};
  }

  [[nodiscard]] std::vector<Var> axes_of_tiles(const Shape& sides, const Var& like_last) const {
    std::vector<Var> axes;
    for (const Index& side : sides) axes.emplace_back(axes.empty() ? "i" : "j", side);
    axes.emplace_back("t", element_count(tile_counts_));
    axes.emplace_back("c", like_last.extent());
    return axes;
  }

  Buffer add_weights() {
    const std::vector<Var> points = make_axes(points_);
    const std::vector<Var> taps =
        map_each(conv_.windows, [](const Window& window) { return window.tap; });
    std::vector<Var> table_axes = points;
    append(table_axes, taps);
    const Shape shape = extents_of(table_axes);
    std::vector<double> factors(element_count(shape).value(), 1);
    for (size_t position = 0; position < factors.size(); ++position) {
      const std::vector<int64_t> at = constant_dims(unravel(position, shape));
      for (size_t i = 0; i < taps.size(); ++i)
        factors[position] *= matrices_[i].weight(at[i], at[taps.size() + i]);
    }
    const Buffer table =
        add("table", table_axes,
            Constant{Array::of_reals(direct_.tensor.type(), constant_dims(shape), factors)});

    std::vector<Var> axes{conv_.filter};
    append(axes, points);
    axes.push_back(conv_.channel);
    const Expr weight = load(conv_.weights.buffer, conv_.weights.indices);
    return add("weights", axes, sum(axes, taps, weight * load(table, as_indices(table_axes))));
  }

  /// The data, with zeros where the last tiles hang over its end.
  Buffer add_border() {
    const Buffer& data = conv_.data.buffer;
    Shape shape = data.shape();
    for (const Window& window : conv_.windows) {
      const Index last = (((window.tiles(size_) * size_) - 1) * window.stride) +
                         (window.dilation * (window.taps() - 1));
      shape[window.axis] = max(shape[window.axis], last + 1);
    }
    if (shape == data.shape()) return data;
    const std::vector<Var> axes = make_axes(shape);
    Expr is_inside = true;
    for (const Window& window : conv_.windows) {
      is_inside = is_inside && Index(axes[window.axis]) < data.shape()[window.axis];
    }
    return add("border", axes, Map{axes, select(is_inside, load(data, as_indices(axes)), 0)});
  }

  /// Mixes the elements along one side of each tile. `element` reads them.
  template <typename Element>
  Buffer add_transform(size_t side, const Shape& sides, bool is_input, const Element& element) {
    const std::vector<Var> axes = axes_of_tiles(sides, is_input ? conv_.channel : conv_.filter);
    const WinogradMatrices& matrices = matrices_[side];
    std::vector<Index> at = as_indices(axes);
    std::vector<Expr> line;
    for (int point = 0; point < matrices.points(); ++point) {
      at[side] = point;
      line.push_back(element(at));
    }
    const auto cases =
        is_input ? matrices.transform_inputs(line) : matrices.transform_products(line);
    const std::string suffix =
        fmt::format("{}_{}", is_input ? "inputs" : "outputs", side + 1 < sides.size() ? 'h' : 'w');
    return add(suffix, axes, Map{axes, one_of(axes[side], cases)},
               is_input ? Role::InputTransform : Role::OutputTransform, side);
  }

  Buffer add_inputs(const Buffer& data) {
    Buffer inputs = add_transform(0, points_, true, [&](const std::vector<Index>& at) {
      const size_t sides = points_.size();
      Substitution values = bind_vars(tiled_axes_, unravel(at[sides], tile_counts_));
      for (size_t i = 0; i < sides; ++i) {
        Index& tile = values.at(conv_.windows[i].position);
        tile = conv_.windows[i].first_of_tile(tile, size_);
        values.emplace(conv_.windows[i].tap, at[i]);
      }
      values.emplace(conv_.channel, at.back());
      return load(data, substituter(values)(conv_.data.indices));
    });
    for (size_t side = 1; side < points_.size(); ++side) {
      inputs = add_transform(side, points_, true, [&](const auto& at) { return load(inputs, at); });
    }
    return inputs;
  }

  Buffer add_products(const Buffer& inputs, const Buffer& weights) {
    const std::vector<Var> axes = axes_of_tiles(points_, conv_.filter);
    const Var channel("rc", conv_.channel.extent());
    std::vector<Index> input = as_indices(axes);
    input.back() = channel;
    std::vector<Index> weight{axes.back()};
    append(weight, std::span(input).first(points_.size()));
    weight.emplace_back(channel);
    return add("products", axes, sum(axes, {channel}, load(inputs, input) * load(weights, weight)),
               Role::TransformedProduct);
  }

  Buffer add_outputs(Buffer outputs) {
    Shape sides = points_;
    for (size_t side = 0; side < sides.size(); ++side) {
      sides[side] = size_;
      outputs =
          add_transform(side, sides, false, [&](const auto& at) { return load(outputs, at); });
    }
    return outputs;
  }

  const Stage& direct_;
  const Convolution& conv_;
  int size_;
  std::vector<WinogradMatrices> matrices_;
  Shape points_;
  /// The result's axes but for the filter, and the number of tiles along each.
  std::vector<Var> tiled_axes_;
  Shape tile_counts_;
  std::vector<Stage> stages_;
};

int required_size(const Stage& stage, const Convolution& convolution,
                  const ScheduleConstraints& constraints) {
  for (const int size : winograd_tiles(convolution)) {
    if (constraints.stages.contains(stage_name(stage, size, "products"))) return size;
  }
  return 1;
}

int choose_size(const Stage& stage, const Convolution& convolution,
                const WinogradAccuracy& accuracy, const PassOptions& options) {
  // In trained networks on photographs, few tiles have a wider spread than this.
  constexpr double kUsualSpread = 6;
  std::vector<int> sizes = winograd_tiles(convolution);
  std::erase_if(
      sizes, [&](int size) { return size > 1 && accuracy.tolerated_spread(size) < kUsualSpread; });
  sizes = rank_winograd_tiles(sizes, stage, convolution, options.target);
  const Knob knob{"algorithm", map_each(sizes, option_for), "direct", {&stage}, /*suits_all=*/true};
  return sizes.at(std::ranges::find(knob.options, options.choose(knob)) - knob.options.begin());
}

/// A tile would mix the steps of a recurrence.
std::unordered_set<Buffer> tensors_in_recurrences(const Program& program) {
  std::unordered_set<Buffer> tensors;
  for (const Recurrence& recurrence : find_recurrences(program)) {
    for (const size_t position : recurrence) tensors.insert(program.stages[position].tensor);
  }
  return tensors;
}

}  // namespace

void apply_winograd(Graph& graph, const PassOptions& options) {
  // A C compiler cannot be counted on to unroll the transforms, and a GPU has no schedule for them.
  if (!options.winograd || options.target.kind != Target::Kind::Cpu) return;
  const std::unordered_set<Buffer> recurrent = tensors_in_recurrences(graph.program);
  std::unordered_map<Buffer, Stage> constants;
  const auto is_constant = [&](const Buffer& tensor) { return constants.contains(tensor); };
  const bool has_new_weights = replace_stages(graph, [&](const Stage& stage) -> std::vector<Stage> {
    if (stage.as<Constant>() != nullptr) constants.emplace(stage.tensor, stage);
    if (stage.tensor.type() != DType::F32 || estimated_elements(stage.tensor) == 0 ||
        recurrent.contains(stage.tensor)) {
      return {};
    }
    const std::optional<Convolution> convolution = as_convolution(stage, is_constant);
    if (!convolution) return {};
    const Stage& weights = constants.at(convolution->weights.buffer);
    const WinogradAccuracy accuracy(*convolution, weights.as<Constant>()->data);
    const bool is_free = options.constraints.stages.empty();
    const int size = is_free ? choose_size(stage, *convolution, accuracy, options)
                             : required_size(stage, *convolution, options.constraints);
    if (size == 1) return {};
    graph.approximations.push_back(
        {{weights, stage},
         accuracy.test(stage, size),
         is_free ? most_direct_elements(size, stage, *convolution, options.target) : 0});
    return Rewrite(stage, *convolution, size).run();
  });
  if (has_new_weights) fold_constants(graph, options);
}

}  // namespace tilewright
