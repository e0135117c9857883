#include "schedules/carried_state.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "ir/extents.h"
#include "schedules/step_loops.h"

namespace tilewright {
namespace {

/// Steps further back come from memory, whose store has long finished.
constexpr int64_t kFarthestStep = 4;

/// How many steps before `element` the read lies, or 0 if it is not that element at a near step.
int64_t distance_of(const Load& read, std::vector<Index> element, size_t step) {
  const Index shift = read.indices[step] - element[step];
  element[step] = read.indices[step];
  const bool is_near = shift.is_constant() && std::abs(shift.value()) <= kFarthestStep;
  return is_near && element == read.indices ? std::abs(shift.value()) : 0;
}

}  // namespace

std::optional<CarriedState> carry_in_registers(const Nest& nest) {
  const std::vector<std::string> steps = step_loops(*nest.stage);
  if (steps.empty() || nest.stage->storage_scope) return std::nullopt;
  const std::vector<Loop>& loops = nest.stage->loops;
  CarriedState state{
      static_cast<size_t>(std::ranges::find(loops, steps.front(), &Loop::name) - loops.begin())};
  std::vector<For> tile;
  for (size_t i = state.first_loop; i < loops.size(); ++i) {
    if (contains(steps, loops[i].name)) continue;
    if (!is_tile_loop(loops[i].kind)) return std::nullopt;
    tile.push_back(nest.loops[i]);
  }
  const std::vector<Var> vars = map_each(tile, [](const For& loop) { return loop.var; });
  const std::vector<Index> at = as_indices(vars);

  const size_t step = nest.stage->stage.as<Scan>()->step;
  std::unordered_map<Buffer, std::vector<Buffer>> history;  // For each result, latest first.
  Rewriter from_registers([&](const Expr& part) {
    const auto* read = part.as<Load>();
    const int64_t distance = read != nullptr && nest.stage->computes(read->buffer)
                                 ? distance_of(*read, nest.element, step)
                                 : 0;
    if (distance == 0) return part;
    std::vector<Buffer>& earlier = history[read->buffer];
    while (std::ssize(earlier) < distance)
      earlier.emplace_back(read->buffer.name() + "_before", part.type(), extents_of(vars));
    return load(earlier[distance - 1], at);
  });
  state.values =
      map_each(nest.guarded_values, [&](const Expr& value) { return from_registers(value); });
  if (history.empty()) return std::nullopt;

  std::vector<Write> zeros;
  for (const ScheduledStage::Result& result : nest.stage->results()) {
    Expr next = state.values[result.member];
    for (const Buffer& earlier : history[result.tensor]) {
      state.registers.push_back(earlier);
      state.writes.push_back({earlier, at, std::exchange(next, load(earlier, at))});
      zeros.push_back({earlier, at, constant(earlier.type(), 0)});
    }
  }
  state.start = make_store(std::move(zeros));
  for (const For& loop : std::views::reverse(tile))
    state.start = make_for(loop.var, loop.kind, state.start);
  return state;
}

}  // namespace tilewright
