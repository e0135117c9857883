#include "schedules/guards.h"

#include <algorithm>

#include "ir/extents.h"
#include "ir/extremes.h"
#include "ir/prove.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

using Guard = Nest::Guard;

/// The most elements of a tile whose ranges are loaded to find the longest.
constexpr int64_t kMostRanges = 256;
/// The bound of an element that lies outside its tensor.
constexpr int64_t kNoRange = -(int64_t{1} << 61);

std::vector<Var> vars_of(const std::vector<For>& loops) {
  return map_each(loops, [](const For& loop) { return loop.var; });
}

std::vector<Var> used_by(const Index& index, std::vector<Var> vars) {
  std::erase_if(vars, [&](const Var& var) { return !uses(index, var); });
  return vars;
}

/// The indices r for which r + sign * `index` >= 0 wherever the ranges let `reader` read there.
std::vector<Index> bounds_of_read(const Schedule& schedule, const Nest& reader, const Index& index,
                                  int sign, const std::vector<Var>& running) {
  const auto is_computed = [&](const Load& read) {
    return schedule.stage(read.buffer).stage.is_computed();
  };
  const std::vector<Var> moving = used_by(index, running);
  std::vector<Index> bounds;
  for (const Guard& guard : reader.guards) {
    if (!guard.is_range || moving.empty() || index.has_loads()) continue;
    const Index rest = guard.index - (index * sign);
    if (!used_by(rest, moving).empty() || std::ranges::any_of(loads_in(rest), is_computed))
      continue;
    if (const std::optional<Index> bound = highest(rest, running)) bounds.push_back(*bound);
  }
  return bounds;
}

/// `guard` with its loaded part at the largest value that any valid element of the tile has.
std::optional<Index> with_longest_range(const Nest& nest, const Index& guard,
                                        const std::vector<Var>& tile) {
  std::vector<Term> terms(guard.terms().begin(), guard.terms().end());
  std::erase_if(terms, [](const Term& term) { return !term.atom->has_loads; });
  const Index loaded = Index::sum(std::move(terms));
  const std::vector<Var> moving = used_by(loaded, tile);
  if (moving.empty()) return guard;
  const int64_t count = element_count(extents_of(moving)).value();
  if (count > kMostRanges) return std::nullopt;

  Expr longest = constant(DType::I64, kNoRange);
  for (int64_t position = 0; position < count; ++position) {
    const Substitution point = bind_vars(moving, unravel(position, extents_of(moving)));
    Expr is_valid = true;
    for (const Guard& other : nest.guards) {
      if (other.is_range || used_by(other.index, moving).empty()) continue;
      const std::optional<Index> margin = highest(substitute(other.index, point), tile);
      if (!margin) return std::nullopt;
      is_valid = is_valid && non_negative(*margin);
    }
    longest = max(longest, operate(Op::Select, {is_valid, substitute(loaded, point),
                                                constant(DType::I64, kNoRange)}));
  }
  return guard - loaded + to_index(longest);
}

/// A GPU's threads gain nothing by skipping, and a tile instruction covers its tails itself.
bool has_own_tails(const Nest& nest) {
  const auto is_special = [](const For& loop) { return loop.kind > LoopKind::Vectorized; };
  return std::ranges::any_of(nest.loops, is_special) ||
         std::ranges::any_of(nest.enclosing, is_special);
}

bool has_conditions_on(const Expr& value, const Var& var) {
  bool found = false;
  for_each_expr(value, [&](const Expr& part) {
    found |= part.as<NonNegative>() != nullptr && uses(part.as<NonNegative>()->index, var);
  });
  return found;
}

}  // namespace

std::vector<Guard> guards_from_readers(const Schedule& schedule, const Nest& nest,
                                       const std::vector<const Nest*>& readers, const Var& site) {
  std::vector<Guard> guards;
  for (size_t axis = 0; axis < nest.element.size(); ++axis) {
    for (const int sign : {-1, 1}) {
      std::optional<std::vector<Index>> common;
      for (const Nest* reader : readers) {
        const std::vector<Var> running = vars_of(*reader->loops_inside(site));
        for (const Load& read : reader->reads_of(*nest.stage)) {
          const auto own = bounds_of_read(schedule, *reader, read.indices[axis], sign, running);
          if (!common) common = own;
          std::erase_if(*common, [&](const Index& bound) { return !contains(own, bound); });
        }
      }
      for (const Index& bound : common.value_or(std::vector<Index>()))
        guards.push_back({bound + (nest.element[axis] * sign), false, true});
    }
  }
  // The threads fill shared memory for each other, so the range of one says nothing.
  for (const For& loop : nest.enclosing) {
    if (loop.kind == LoopKind::Threads && nest.is_shared())
      std::erase_if(guards, [&](const Guard& guard) { return uses(guard.index, loop.var); });
  }
  return guards;
}

void add_outer_guards(Nest& nest) {
  std::vector<Var> tile;
  for (const For& loop : nest.loops) {
    if (is_tile_loop(loop.kind)) tile.push_back(loop.var);
  }
  const bool has_range = std::ranges::any_of(nest.guards, &Guard::is_range);
  if (!has_range && has_own_tails(nest)) return;

  for (const Guard& guard : std::vector(nest.guards)) {
    if (!has_range && std::ranges::none_of(vars_in(guard.index), &Var::is_size)) continue;
    const auto add = [&](const Index& index) {
      const bool is_new = std::ranges::count(nest.guards, index, &Guard::index) == 0;
      if (is_new && !prove_non_negative(index))
        nest.guards.push_back({index, guard.is_reduced, guard.is_range});
    };
    std::optional<Index> weaker = with_longest_range(nest, guard.index, tile);
    if (weaker) weaker = highest(*weaker, tile);
    if (weaker) add(*weaker);
    // A range also bounds each loop from which its axis was split.
    const std::vector<Loop>& loops = nest.stage->loops;
    const auto first = std::ranges::find_if(loops, &Loop::is_reduced) - loops.begin();
    for (auto i = std::ssize(loops) - 1; weaker && guard.is_range && guard.is_reduced && i > first;
         --i) {
      weaker = highest(*weaker, {nest.loops[i].var});
      if (weaker) add(*weaker);
    }
  }
}

void make_guards_uniform(Nest& nest) {
  if (!nest.is_on_gpu()) return;
  std::vector<For> loops = nest.enclosing;
  append(loops, nest.loops);
  const auto is_uniform = [&](const Index& index) {
    return std::ranges::none_of(loops, [&](const For& loop) {
      return loop.kind == LoopKind::Threads && uses(index, loop.var);
    });
  };
  for (Nest::Guard& guard : nest.guards) {
    for (int64_t tile = 16; tile <= 64 && !is_uniform(guard.index); tile *= 2) {
      if (const Index coarse = floor_div(guard.index, tile); is_uniform(coarse))
        guard.index = coarse;
    }
  }
}

std::optional<RowTail> find_row_tail(const Nest& nest, const std::vector<Nest>& nests) {
  if (!is_contraction(nest.stage->stage) || has_own_tails(nest)) return std::nullopt;
  const size_t first = first_accumulating_loop(*nest.stage);
  const std::vector<Var> inner = vars_of({nest.loops.begin() + first, nest.loops.end()});
  for (size_t i = first; i < nest.loops.size(); ++i) {
    const Var& row = nest.loops[i].var;
    if (nest.loops[i].kind != LoopKind::Unrolled || nest.stage->loops[i].is_reduced) continue;
    std::optional<Index> last;
    // What holds for a row must hold for the rows before it.
    bool may_repeat = !has_conditions_on(nest.guarded_values.front(), row);
    for (const Guard& guard : nest.guards) {
      if (!uses(guard.index, row)) continue;
      const Index limit = guard.index + row;
      may_repeat &= !guard.is_range && !limit.has_loads() && used_by(limit, inner).empty();
      if (std::ranges::any_of(vars_in(limit), &Var::is_size)) last = limit;
    }
    for (const Nest& other : nests) may_repeat &= !contains(vars_of(other.enclosing), row);
    if (may_repeat && last) return RowTail{row, *last};
  }
  return std::nullopt;
}

}  // namespace tilewright
