#include "graph/merge_siblings.h"

#include <map>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// More would make one kernel's weights a large part of a model's, and the search quadratic.
constexpr size_t kMostSiblings = 8;

/// A sum of products with constant weights, and the pointwise stages after it.
struct Layer {
  std::vector<size_t> stages;
  /// The axis of each of them that picks the weights.
  size_t filter_axis;
  /// What it reads besides constants, through any padding.
  size_t source;
};

/// The axis of a constant that `filter` walks from end to end, if it moves no other.
std::optional<size_t> filter_place(const Load& read, const Var& filter) {
  const auto at = std::ranges::find(read.indices, Index(filter));
  const auto moves = [&](const Index& index) { return uses(index, filter); };
  if (at == read.indices.end() || std::ranges::count_if(read.indices, moves) != 1)
    return std::nullopt;
  const auto place = static_cast<size_t>(at - read.indices.begin());
  return read.buffer.shape()[place] == filter.extent() ? std::optional(place) : std::nullopt;
}

Array join_arrays(const std::vector<Array>& parts, size_t axis) {
  std::vector<int64_t> dims = parts.front().dims();
  dims[axis] = 0;
  for (const Array& part : parts) dims[axis] += part.dims()[axis];
  int64_t runs = 1;
  for (size_t i = 0; i < axis; ++i) runs *= dims[i];
  Array joined(parts.front().type(), dims);
  std::byte* to = joined.data();
  for (int64_t run = 0; run < runs; ++run) {
    for (const Array& part : parts) {
      const size_t length = part.bytes() / runs;
      to = std::copy_n(part.data() + (run * length), length, to);
    }
  }
  return joined;
}

class Merger {
 public:
  Merger(Graph& graph, const PassOptions& options)
      : graph_(graph), stages_(graph.program.stages), flow_(graph.program), options_(options) {}

  void run() {
    std::map<size_t, std::vector<std::vector<Layer>>> families;  // By their source.
    for (size_t i = 0; i < stages_.size(); ++i) {
      const std::optional<Layer> layer = layer_at(i);
      if (!layer) continue;
      auto& known = families[layer->source];
      auto family = std::ranges::find_if(known, [&](const std::vector<Layer>& each) {
        return each.size() < kMostSiblings && are_alike(each.front(), *layer);
      });
      if (family == known.end()) family = known.emplace(known.end());
      family->push_back(*layer);
    }
    for (const auto& entry : families) {
      for (const std::vector<Layer>& family : entry.second) {
        if (family.size() > 1 && is_wanted(family)) merge(family);
      }
    }
    if (added_.empty()) return;
    // Constants go first, since a later stage of an epilogue moves up to its sum.
    std::vector<Stage> stages = std::move(constants_);
    const auto is_known = [](const Stage& stage) { return stage.as<Constant>() != nullptr; };
    std::ranges::copy_if(stages_, std::back_inserter(stages), is_known);
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (added_.contains(i)) append(stages, added_.at(i));
      if (!is_known(stages_[i])) stages.push_back(stages_[i]);
    }
    graph_.program.stages = std::move(stages);
    graph_.program = without_dead_stages(std::move(graph_.program));
  }

 private:
  [[nodiscard]] const Stage& stage_of(const Buffer& tensor) const {
    return stages_[flow_.positions.at(tensor)];
  }
  [[nodiscard]] bool is_constant(const Buffer& tensor) const {
    return stage_of(tensor).as<Constant>() != nullptr;
  }

  [[nodiscard]] std::optional<Layer> layer_at(size_t position) const {
    const Stage& stage = stages_[position];
    std::vector<Load> reads = stage.reads();
    const Contraction sum = analyze_contraction(stage);
    if (!sum.sums_float_products() || !sum.has_reuse || reads.size() != 2) return std::nullopt;
    if (is_constant(reads[0].buffer)) std::swap(reads[0], reads[1]);
    if (is_constant(reads[0].buffer) || !is_constant(reads[1].buffer)) return std::nullopt;
    const std::vector<Var> axes = stage.axes();
    const auto filter = std::ranges::find_if(axes, [&](const Var& axis) {
      return filter_place(reads[1], axis) && !uses(reads[0], axis);
    });
    // Each part of the merged result must start at a whole block.
    if (filter == axes.end() ||
        filter->extent().value() % options_.target.lanes(stage.tensor.type()) != 0)
      return std::nullopt;

    const Stage& data = stage_of(reads[0].buffer);
    const bool is_padding = only_moves_data(data) && data.operands().size() == 1;
    Layer layer{{position},
                static_cast<size_t>(filter - axes.begin()),
                flow_.positions.at(is_padding ? data.operands().front() : data.tensor)};
    return add_epilogue(layer) ? std::optional(layer) : std::nullopt;
  }

  /// False if the layer gains more on its own: by an epilogue that reads other tensors too, or by
  /// writing straight into an output or a concatenation.
  bool add_epilogue(Layer& layer) const {
    for (;;) {
      const size_t last = layer.stages.back();
      if (flow_.is_output[last] || estimated_elements(stages_[last].tensor) == 0) return false;
      const std::vector<size_t>& readers = flow_.readers[last];
      const auto continues = [&](size_t i) {
        const Stage& reader = stages_[i];
        return reader.as<Map>() != nullptr &&
               (is_pointwise(reads_of(reader, stages_[last].tensor).front(), reader) ||
                (only_moves_data(reader) && reader.operands().size() > 1));
      };
      if (std::ranges::none_of(readers, continues)) return true;
      const Stage& next = stages_[readers.front()];
      const auto is_local = [&](const Load& read) {
        return read.buffer == stages_[last].tensor ? is_pointwise(read, next)
                                                   : is_constant(read.buffer);
      };
      if (readers.size() > 1 || !std::ranges::all_of(next.reads(), is_local)) return false;
      layer.stages.push_back(readers.front());
    }
  }

  /// The value of `stage` in the axes of `model`, and on the operands that `buffer_at` gives.
  static Expr value_like(const Stage& stage, const Stage& model,
                         const std::function<Buffer(size_t)>& buffer_at) {
    std::vector<Var> from = stage.axes();
    std::vector<Var> to = model.axes();
    append(from, stage.reduced_axes());
    append(to, model.reduced_axes());
    const std::vector<Buffer> operands = stage.operands();
    const Expr value = replace_loads(stage.values().front(), [&](const Load& read) {
      return load(buffer_at(std::ranges::find(operands, read.buffer) - operands.begin()),
                  read.indices);
    });
    return substitute(value, bind_vars(from, as_indices(to)));
  }

  /// Whether the two differ only in their operands, and in their extent along `filter_axis`.
  static bool have_one_form(const Stage& a, const Stage& b, std::optional<size_t> filter_axis) {
    const auto extents = [&](const Stage& stage) {
      Shape shape = stage.tensor.shape();
      if (filter_axis) shape[*filter_axis] = 0;
      for (const Var& axis : stage.reduced_axes()) shape.push_back(axis.extent());
      return shape;
    };
    const auto forms = [](const Stage& stage) {
      return map_each(stage.operands(),
                      [](const Buffer& each) { return std::pair(each.type(), each.rank()); });
    };
    const std::vector<Buffer> operands = a.operands();
    return a.definition.index() == b.definition.index() && a.tensor.rank() == b.tensor.rank() &&
           extents(a) == extents(b) && forms(a) == forms(b) &&
           value_like(b, a, [&](size_t i) { return operands[i]; }) == a.values().front();
  }

  [[nodiscard]] bool are_alike(const Layer& a, const Layer& b) const {
    if (a.stages.size() != b.stages.size() || a.filter_axis != b.filter_axis) return false;
    for (size_t i = 0; i < a.stages.size(); ++i) {
      const Stage& one = stages_[a.stages[i]];
      const Stage& other = stages_[b.stages[i]];
      if (!have_one_form(one, other, a.filter_axis) ||
          one.reads().size() != one.operands().size() ||
          !uses_filter_only_to_read(one, a.filter_axis))
        return false;
      const auto correspond = [&](const Load& x, const Load& y) {
        if (is_constant(x.buffer) != is_constant(y.buffer)) return false;
        if (!is_constant(x.buffer)) return i > 0 || hold_the_same(x.buffer, y.buffer);
        const Var filter = one.axes()[a.filter_axis];
        if (!uses(x, filter)) return x.buffer == y.buffer;
        const std::optional<size_t> place = filter_place(x, filter);
        if (!place || place != filter_place(y, other.axes()[a.filter_axis])) return false;
        Shape shape = y.buffer.shape();
        shape[*place] = filter.extent();
        return shape == x.buffer.shape();
      };
      if (!std::ranges::equal(one.reads(), other.reads(), correspond)) return false;
    }
    return true;
  }

  static bool uses_filter_only_to_read(const Stage& stage, size_t filter_axis) {
    const Expr bare = replace_loads(stage.values().front(), [](const Load& read) {
      return load(Buffer("any", read.buffer.type(), {}), {});
    });
    return !contains(vars_in(bare), stage.axes()[filter_axis]);
  }

  /// Each convolution pads its input for itself.
  [[nodiscard]] bool hold_the_same(const Buffer& a, const Buffer& b) const {
    const Stage& one = stage_of(a);
    const Stage& other = stage_of(b);
    return a == b || (only_moves_data(one) && one.operands() == other.operands() &&
                      have_one_form(one, other, std::nullopt));
  }

  [[nodiscard]] std::string merged_name(size_t position) const {
    return stages_[position].name() + "_merged";
  }

  [[nodiscard]] bool is_wanted(const std::vector<Layer>& family) const {
    const std::string name = merged_name(family.front().stages.back());
    if (!options_.constraints.stages.empty()) return options_.constraints.stages.contains(name);
    const auto sums = map_each(
        family, [&](const Layer& layer) -> const Stage* { return &stages_[layer.stages.front()]; });
    return options_.choose(
               {"siblings", {"merged", "apart"}, "apart", sums, /*suits_all=*/true, {name}}) ==
           "merged";
  }

  void merge(const std::vector<Layer>& family) {
    const Layer& first = family.front();
    const size_t filter_axis = first.filter_axis;
    Index filters;
    for (const Layer& layer : family)
      filters += stages_[layer.stages[0]].tensor.shape()[filter_axis];

    std::vector<Stage>& merged = added_[first.stages.front()];
    for (size_t i = 0; i < first.stages.size(); ++i) {
      const Stage& model = stages_[first.stages[i]];
      const Var filter = model.axes()[filter_axis];
      Stage stage = model.with_axes(
          [&](const Var& axis) { return axis == filter ? Var(axis.name(), filters) : axis; });
      const std::vector<Load> reads = model.reads();
      const Expr value = value_like(model, stage, [&](size_t operand) {
        const Buffer& tensor = reads[operand].buffer;
        if (!is_constant(tensor)) return i == 0 ? tensor : merged.back().tensor;
        const std::optional<size_t> place = filter_place(reads[operand], filter);
        return place ? join_constants(family, i, operand, *place) : tensor;
      });
      if (i == 0) std::get<Reduce>(stage.definition).values = {value};
      if (i > 0) std::get<Map>(stage.definition).value = value;
      Shape shape = model.tensor.shape();
      shape[filter_axis] = filters;
      stage.tensor = Buffer(merged_name(first.stages[i]), model.tensor.type(), shape);
      for (const Layer& layer : family) {
        const std::vector<size_t> nodes = graph_.origins[stages_[layer.stages[i]].tensor];
        append(graph_.origins[stage.tensor], nodes);
      }
      merged.push_back(std::move(stage));
    }

    Index start;
    for (const Layer& layer : family) {
      Stage& result = stages_[layer.stages.back()];
      std::vector<Index> at = as_indices(result.axes());
      at[filter_axis] += start;
      start += result.tensor.shape()[filter_axis];
      result.definition = Map{result.axes(), load(merged.back().tensor, at)};
      graph_.origins[result.tensor].clear();
    }
  }

  Buffer join_constants(const std::vector<Layer>& family, size_t step, size_t operand,
                        size_t axis) {
    const auto tensor_of = [&](const Layer& layer) {
      return stages_[layer.stages[step]].operands()[operand];
    };
    const Array data = join_arrays(
        map_each(
            family,
            [&](const Layer& layer) { return stage_of(tensor_of(layer)).as<Constant>()->data; }),
        axis);
    const auto origin_of = [&](const Layer& layer) {
      return stage_of(tensor_of(layer)).as<Constant>()->exact_in;
    };
    const std::optional<DType> origin = origin_of(family.front());
    const bool is_shared = std::ranges::count(family, origin, origin_of) == std::ssize(family);
    constants_.push_back(
        {Buffer(tensor_of(family.front()).name() + "_merged", data.type(), data.shape()),
         Constant{data, is_shared ? origin : std::nullopt}});
    for (const Layer& layer : family)
      release_operand(graph_.program, flow_, tensor_of(layer), layer.stages[step]);
    return constants_.back().tensor;
  }

  Graph& graph_;
  std::vector<Stage>& stages_;
  Dataflow flow_;
  const PassOptions& options_;
  std::vector<Stage> constants_;
  std::map<size_t, std::vector<Stage>> added_;  // By the stage that they go before.
};

}  // namespace

void merge_siblings(Graph& graph, const PassOptions& options) { Merger(graph, options).run(); }

}  // namespace tilewright
