#include "frontends/tensorflow/sink_transposes.h"

#include <algorithm>
#include <unordered_map>

#include "graph/patterns.h"
#include "te/contraction.h"

namespace tilewright::tensorflow {
namespace {

using Buffers = std::unordered_set<Buffer>;

/// The one read of a view: a stage that only reorders axes, or adds and removes axes of size 1.
const Load* view_read(const Stage& stage) {
  const auto* map = stage.as<Map>();
  const auto* read = map != nullptr ? map->value.as<Load>() : nullptr;
  if (read == nullptr || stage.defines_size) return nullptr;
  const Shape& from = read->buffer.shape();
  for (size_t i = 0; i < from.size(); ++i) {
    const std::optional<Var> axis = read->indices[i].as_var();
    const bool is_whole = axis && !axis->is_size() && axis->extent() == from[i];
    if (!is_whole && (from[i] != 1 || read->indices[i] != 0)) return nullptr;
  }
  return element_count(from) == element_count(stage.tensor.shape()) ? read : nullptr;
}

/// Whether the last axis of `stage`, and no other, moves `read` along `channel`.
bool ends_in_channels(const Stage& stage, const Load& read, int channel) {
  const std::vector<Var> axes = stage.axes();
  if (axes.size() < 3 || read.buffer.rank() < 3) return false;
  if (axes.back().extent() == 1) return read.buffer.shape()[channel] == 1;
  const auto moves = [&](const Var& axis) { return uses(read.indices[channel], axis); };
  return moves(axes.back()) && std::ranges::count_if(axes, moves) == 1;
}

template <typename T>
std::vector<T> with_last_second(std::vector<T> items) {
  std::rotate(items.begin() + 1, items.end() - 1, items.end());
  return items;
}

class TransposeSinker {
 public:
  TransposeSinker(Graph& graph, const Buffers& transposed, const Buffers& kept)
      : graph_(graph), transposed_(transposed), kept_(kept) {}

  void run() {
    for (const Stage& stage : graph_.program.stages) {
      if (!stage.is_computed() || joins_recurrence(stage)) {
        stages_.push_back(stage);
      } else if (const Load* read = view_read(stage)) {
        const View* inner = find_view(read->buffer);
        add_view(inner != nullptr ? stage.with_inlined(inner->stage) : stage,
                 transposed_.contains(stage.tensor) || (inner != nullptr && inner->is_feature_map));
      } else if (can_sink_past(stage)) {
        add_channels_first(past_views(stage));
      } else {
        note_product(stage);
        stages_.push_back(past_views(stage));
      }
    }
    graph_.program.stages = std::move(stages_);
    graph_.program = without_dead_stages(std::move(graph_.program));
  }

 private:
  struct View {
    Stage stage;
    /// Its last axis is the channel axis of a channels-first tensor.
    bool is_feature_map = false;
    bool is_copy = false;
  };

  [[nodiscard]] const View* find_view(const Buffer& tensor) const {
    const auto found = views_.find(tensor);
    return found != views_.end() ? &found->second : nullptr;
  }

  static bool reads_any(const Stage& stage, const Buffers& tensors) {
    return std::ranges::any_of(stage.operands(),
                               [&](const Buffer& operand) { return tensors.contains(operand); });
  }

  /// The stages from a carry to its scan share their axes, so none may be reordered alone.
  bool joins_recurrence(const Stage& stage) {
    if (stage.as<Carry>() == nullptr && !reads_any(stage, recurrent_)) return false;
    if (stage.as<Scan>() == nullptr) recurrent_.insert(stage.tensor);
    return true;
  }

  void note_product(const Stage& stage) {
    if (is_contraction(stage) || reads_any(stage, products_)) products_.insert(stage.tensor);
  }

  /// A matrix product gives its channels last, and a sum with one stays so: after the convolutions
  /// at the front of a transformer, no other follows.
  [[nodiscard]] bool can_sink_past(const Stage& stage) const {
    if (!stage.is_piecewise() || is_anchor(stage)) return false;
    bool reads_feature_map = false;
    for (const Load& read : stage.reads()) {
      if (read.buffer.rank() != stage.tensor.rank()) continue;
      if (products_.contains(read.buffer) && is_pointwise(read, stage)) return false;
      const View* view = find_view(read.buffer);
      reads_feature_map |= view != nullptr && view->is_feature_map &&
                           ends_in_channels(stage, read, read.buffer.rank() - 1);
    }
    return reads_feature_map;
  }

  /// Whether a contraction should read a transposition or its result is for fusion to decide.
  [[nodiscard]] Stage past_views(const Stage& stage) const {
    const bool is_light = stage.is_piecewise() && !is_anchor(stage);
    return stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      const View* view = find_view(read.buffer);
      if (view == nullptr || !(view->is_copy || (view->is_feature_map && is_light))) return {};
      const Map& map = *view->stage.as<Map>();
      return substitute(map.value, bind_vars(map.axes, read.indices));
    });
  }

  void add_view(const Stage& stage, bool follows_layer) {
    stages_.push_back(stage);
    const Load* read = view_read(stage);
    if (read == nullptr || kept_.contains(stage.tensor)) return;
    const bool is_feature_map = follows_layer && ends_in_channels(stage, *read, 1);
    views_.emplace(stage.tensor, View{stage, is_feature_map, is_pointwise(*read, stage)});
  }

  /// The stage's own tensor becomes a view of the new one.
  void add_channels_first(Stage stage) {
    const Buffer original = stage.tensor;
    stage.tensor = Buffer(original.name(), original.type(), with_last_second(original.shape()));
    auto* map = std::get_if<Map>(&stage.definition);
    std::vector<Var>& axes = map != nullptr ? map->axes : std::get<Reduce>(stage.definition).axes;
    axes = with_last_second(axes);
    graph_.origins.emplace(stage.tensor, graph_.origins.at(original));
    stages_.push_back(stage);

    const std::vector<Var> own_axes = make_axes(original.shape());
    const Expr element = load(stage.tensor, with_last_second(as_indices(own_axes)));
    add_view({original, Map{own_axes, element}}, /*follows_layer=*/true);
  }

  Graph& graph_;
  const Buffers& transposed_;
  const Buffers& kept_;
  std::vector<Stage> stages_;
  std::unordered_map<Buffer, View> views_;
  Buffers recurrent_;
  Buffers products_;  // Contractions, and what follows from them with no view between.
};

}  // namespace

void sink_transposes(Graph& graph, const Buffers& transposed, const Buffers& kept) {
  TransposeSinker(graph, transposed, kept).run();
}

}  // namespace tilewright::tensorflow
