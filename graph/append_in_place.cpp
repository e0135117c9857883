#include "graph/append_in_place.h"

#include <algorithm>

#include "graph/dataflow.h"
#include "graph/drop_dead_stages.h"
#include "graph/name_stages.h"
#include "ir/extents.h"
#include "ir/prove.h"

namespace tilewright {
namespace {

/// The slices of a variable that a map leaves as they are.
struct Front {
  int axis;
  Index length;
};

/// `stage` with the maps inlined that it only copies, or that only copy what it reads.
Stage without_copies(Stage stage, const Program& program, const Dataflow& flow) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    const bool is_copy = stage.as<Map>()->value.as<Load>() != nullptr;
    for (const Buffer& operand : stage.operands()) {
      const Stage& source = program.stages[flow.positions.at(operand)];
      const auto* map = source.as<Map>();
      const auto* read = map != nullptr ? map->value.as<Load>() : nullptr;
      if (map == nullptr || (!is_copy && (read == nullptr || !is_pointwise(*read, source))))
        continue;
      stage = stage.with_inlined(source);
      has_changed = true;
    }
  }
  return stage;
}

std::optional<Front> find_front(const Map& map, const Buffer& variable) {
  const Expr old_element = load(variable, as_indices(map.axes));
  std::optional<Front> front;
  for (Expr value = map.value; value != old_element;) {
    const std::vector<Expr>* sides = value.operands_of(Op::Select);
    const auto* test = sides != nullptr ? sides->front().as<NonNegative>() : nullptr;
    if (test == nullptr) return std::nullopt;
    const auto axis = std::ranges::find_if(
        map.axes, [&](const Var& each) { return !(test->index + each).has_axes(); });
    if (axis == map.axes.end() || test->index.has_loads()) return std::nullopt;
    const Front inner{static_cast<int>(axis - map.axes.begin()), test->index + *axis + 1};
    if (front && (front->axis != inner.axis || !prove_at_most(inner.length, front->length)))
      return std::nullopt;
    front = inner;
    value = Expr((*sides)[1]);
  }
  return front;
}

Layout with_first(int rank, int axis) {
  std::vector<Layout::Part> parts = Layout().parts(rank);
  std::rotate(parts.begin(), parts.begin() + axis, parts.begin() + axis + 1);
  return Layout(parts);
}

/// The map of the slices that follow the front, if they can be written where they belong.
std::optional<Stage> tail_of(const Stage& whole, const Buffer& variable, const Front& front,
                             int64_t alignment) {
  const Map& map = *whole.as<Map>();
  Shape slice = whole.tensor.shape();
  Shape old_slice = variable.shape();
  slice[front.axis] = old_slice[front.axis] = 1;
  const Index slice_bytes = element_count(slice) * byte_size(variable.type());
  if (slice != old_slice || floor_mod(slice_bytes, alignment) != 0) return std::nullopt;

  std::vector<Var> axes = map.axes;
  const Var& along = map.axes[front.axis];
  axes[front.axis] = Var(along.name(), along.extent() - front.length);
  const Expr value = substitute(map.value, {{along, axes[front.axis] + front.length}});
  return Stage{Buffer(whole.name() + "_tail", variable.type(), extents_of(axes)), Map{axes, value},
               with_first(variable.rank(), front.axis)};
}

}  // namespace

void append_in_place(Graph& graph, const ScheduleConstraints& constraints, int64_t alignment) {
  if (graph.control.state_sizes.empty()) return;
  std::vector<Stage>& stages = graph.program.stages;
  const Dataflow flow(graph.program);
  std::map<size_t, Stage, std::greater<>> tails;
  for (Transfer& transfer : graph.control.blocks.back().transfers) {
    const size_t position = flow.positions.at(transfer.value);
    Stage& whole = stages[position];
    if (whole.as<Map>() == nullptr || constraints.stages.contains(whole.name())) continue;
    const Stage direct = without_copies(whole, graph.program, flow);
    const std::optional<Front> front = find_front(*direct.as<Map>(), transfer.variable);
    const std::optional<Stage> tail =
        front ? tail_of(direct, transfer.variable, *front, alignment) : std::nullopt;
    if (!tail) continue;

    // This definition only tells the planner that the tail comes before the readers of the whole.
    const std::vector<Var> axes = whole.axes();
    std::vector<Index> in_tail = as_indices(axes);
    in_tail[front->axis] = in_tail[front->axis] - front->length;
    whole.definition =
        Map{axes, select(axes[front->axis] < front->length,
                         load(transfer.variable, as_indices(axes)), load(tail->tensor, in_tail))};
    whole.layout = stages[flow.positions.at(transfer.variable)].layout = tail->layout;
    graph.origins[tail->tensor] = std::vector(graph.origins[whole.tensor]);
    transfer = {transfer.variable, tail->tensor, true, front->length, front->axis, whole.tensor};
    tails.emplace(position, *tail);
  }
  for (auto& [position, tail] : tails) {
    stages.insert(stages.begin() + static_cast<ptrdiff_t>(position), std::move(tail));
    for (BasicBlock& block : graph.control.blocks) block.end += block.end > position ? 1 : 0;
  }
  drop_dead_stages(graph);
  name_stages(graph);
}

}  // namespace tilewright
