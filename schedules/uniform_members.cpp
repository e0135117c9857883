#include "schedules/uniform_members.h"

#include <algorithm>

namespace tilewright {
namespace {

std::vector<bool> members_that_vary(const Nest& nest, const Reducer::Tuple& totals,
                                    const Var& loop) {
  const Reducer& reducer = nest.stage->stage.as<Reduce>()->reducer;
  std::vector<bool> varies(totals.size());
  for (size_t round = 0; round < totals.size(); ++round) {
    Reducer::Tuple known = totals;
    for (size_t i = 0; i < totals.size(); ++i) {
      if (!varies[i]) known[i] = substitute(totals[i], {{loop, 0}});
    }
    const Reducer::Tuple next = reducer.combine(known, nest.guarded_values);
    for (size_t i = 0; i < totals.size(); ++i)
      varies[i] = varies[i] || contains(vars_in(next[i]), loop);
  }
  return varies;
}

}  // namespace

Reducer::Tuple with_uniform_members(const Nest& nest, Reducer::Tuple totals) {
  if (totals.size() < 2 || !nest.is_on_gpu()) return totals;
  const Reducer::Tuple own = totals;
  for (size_t i = nest.loops.size(); i-- > 0;) {
    const For& loop = nest.loops[i];
    if (nest.stage->loops[i].is_reduced || !is_tile_loop(loop.kind)) break;
    const auto may_skip = [&](const Nest::Guard& guard) { return uses(guard.index, loop.var); };
    if (std::ranges::any_of(nest.guards, may_skip)) continue;
    const std::vector<bool> varies = members_that_vary(nest, own, loop.var);
    for (size_t member = 0; member < totals.size(); ++member) {
      if (!varies[member])
        totals[member] = substitute(totals[member], {{loop.var, loop.var.extent() - 1}});
    }
  }
  return totals;
}

}  // namespace tilewright
