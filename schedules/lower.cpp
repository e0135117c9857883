// A reduction keeps its running totals in a small buffer that is indexed only by unrolled and
// vectorized loops, so that it ends up in registers:
//
//   for each outer loop:
//     for the tile: total = identity, or what an earlier pass of an outer reduction loop stored
//     for the inner reduction loops, and the tile: total = combine(total, value)
//     for the tile: result = total
#include "schedules/lower.h"

#include <algorithm>
#include <unordered_map>

#include "ir/error.h"
#include "schedules/lower_sort.h"
#include "schedules/nest.h"
#include "schedules/prefetch.h"

namespace tilewright {
namespace {

std::vector<Index> vars_of(const std::vector<For>& loops) {
  return map_each(loops, [](const For& loop) { return Index(loop.var); });
}

bool uses_any(const Index& index, std::span<const For> loops) {
  return std::ranges::any_of(loops, [&](const For& loop) { return uses(index, loop.var); });
}

/// Takes the guards for which `is_due` holds out of `guards`, and puts them around `body`.
Stmt with_due_guards(std::vector<Index>& guards, const auto& is_due, const Stmt& body) {
  Expr condition = true;
  std::erase_if(guards, [&](const Index& guard) {
    if (!is_due(guard)) return false;
    condition = condition && non_negative(guard);
    return true;
  });
  return make_if(condition, body);
}

Stmt with_allocations(const std::vector<Buffer>& buffers, Stmt body) {
  for (size_t i = buffers.size(); i-- > 0;) body = make_allocate(buffers[i], body);
  return body;
}

/// One element of each buffer, as a reducer's tuple.
struct Elements {
  std::vector<Buffer> buffers;
  std::vector<Index> indices;

  [[nodiscard]] Reducer::Tuple read() const {
    return map_each(buffers, [&](const Buffer& buffer) { return load(buffer, indices); });
  }

  [[nodiscard]] Stmt write(const Reducer::Tuple& values, bool has_spare_lanes = false) const {
    std::vector<Write> writes;
    writes.reserve(buffers.size());
    for (size_t i = 0; i < buffers.size(); ++i) writes.push_back({buffers[i], indices, values[i]});
    return make_store(std::move(writes), has_spare_lanes);
  }
};

/// Folds the last axis of `totals` into its first element, by halves.
Stmt fold_lanes(const Elements& totals, const Reducer& reducer) {
  std::vector<Stmt> rounds;
  for (int64_t count = totals.buffers[0].shape().back().value(); count > 1; count -= count / 2) {
    const Var lane("lane", count / 2);
    Elements low = totals;
    Elements high = totals;
    low.indices.back() = lane;
    high.indices.back() = Index(lane) + (count - (count / 2));
    rounds.push_back(
        make_for(lane, LoopKind::Vectorized, low.write(reducer.combine(low.read(), high.read()))));
  }
  return make_block(rounds);
}

class Lowering {
 public:
  explicit Lowering(const Schedule& schedule)
      : schedule_(schedule),
        nests_(plan_nests(schedule)),
        hints_(plan_prefetches(schedule, nests_)) {
    for (const Nest& nest : nests_) storage_.emplace(nest.stage->stage.tensor, &nest.storage);
  }

  Lowered run(const std::string& name) {
    Lowered result{{name}};
    for (const Nest& nest : nests_) {
      if (nest.stage->stage.is_computed()) continue;
      result.inputs.push_back(nest.stage->stage);
      result.function.inputs.push_back(nest.storage.buffer);
    }
    for (const Buffer& output : schedule_.outputs()) {
      ensure(schedule_.stage(output).stage.is_computed(), "a kernel computes its outputs");
      result.function.outputs.push_back(storage_.at(output)->buffer);
    }
    result.function.body = with_stages_at(std::nullopt, {});
    result.function.sizes = schedule_.sizes();
    return result;
  }

 private:
  /// `rest`, after the stages that are attached to the loop `site`, or to none.
  Stmt with_stages_at(const std::optional<Var>& site, const Stmt& rest) {
    std::vector<Stmt> statements;
    std::vector<Buffer> buffers;
    for (const Nest& nest : nests_) {
      const Stage& stage = nest.stage->stage;
      const bool is_here = nest.enclosing.empty() ? !site : site == nest.enclosing.back().var;
      if (!is_here || !stage.is_computed()) continue;
      if (!nest.stage->home && !contains(schedule_.outputs(), stage.tensor)) {
        buffers.push_back(nest.storage.buffer);
      }
      statements.push_back(lower_stage(nest));
    }
    if (site && hints_.contains(*site)) append(statements, hints_.at(*site));
    statements.push_back(rest);
    return with_allocations(buffers, make_block(statements));
  }

  [[nodiscard]] std::vector<Buffer> buffers_rolling_along(const Var& loop) const {
    std::vector<Buffer> buffers;
    for (const Nest& nest : nests_) {
      if (nest.stage->home && nest.enclosing.back().var == loop)
        buffers.push_back(nest.storage.buffer);
    }
    return buffers;
  }

  /// `body` inside `loops`, with each guard as far out as it can go. With `is_main`, the loops also
  /// get what is attached to them.
  Stmt nest_loops(std::span<const For> loops, std::vector<Index> guards, Stmt body, bool is_main) {
    for (size_t i = loops.size(); i-- > 0;) {
      const Var& var = loops[i].var;
      const std::vector<Buffer> rolling =
          is_main ? buffers_rolling_along(var) : std::vector<Buffer>{};
      if (is_main && rolling.empty()) body = with_stages_at(var, body);
      body = with_due_guards(guards, [&](const Index& guard) { return uses(guard, var); }, body);
      // Later iterations count on what this one adds to a rolling buffer, even if it is skipped.
      if (!rolling.empty()) body = with_stages_at(var, body);
      body = with_allocations(rolling, make_for(var, loops[i].kind, body));
    }
    return with_due_guards(guards, [](const Index&) { return true; }, body);
  }

  Reducer::Tuple values_of(const Nest& nest) {
    return map_each(nest.values, [&](const Expr& value) { return to_storage_(value); });
  }

  Stmt lower_stage(const Nest& nest) {
    const Stage& stage = nest.stage->stage;
    if (const auto* scatter = stage.as<Scatter>()) return lower_scatter(nest, *scatter);
    if (const auto* sort = stage.as<Sort>()) return lower_rows(nest, *sort);
    return stage.as<Reduce>() != nullptr ? lower_reduction(nest) : lower_map(nest);
  }

  Stmt lower_rows(const Nest& nest, const Sort& sort) {
    const auto write = [&](const Index& rank, const Expr& number) {
      std::vector<Index> element = nest.element;
      element[sort.axis] = rank;
      return Elements{{nest.storage.buffer}, nest.storage.locate(element)}.write({number});
    };
    const Stmt row = lower_sort(sort, nest.own_loops.back().var, values_of(nest).front(), write);
    const auto guards = map_each(nest.guards, [](const Nest::Guard& guard) { return guard.index; });
    return nest_loops(nest.loops, guards, row, true);
  }

  /// The loops outside the first reduced one pick a slice of the tensor. Each fills its slice, and
  /// then makes all the updates to it.
  Stmt lower_scatter(const Nest& nest, Scatter scatter) {
    const std::vector<Loop>& loops = nest.stage->loops;
    const size_t first =
        std::ranges::find_if(
            loops, [](const Loop& loop) { return loop.is_reduced || is_tile_loop(loop.kind); }) -
        loops.begin();
    const std::span<const For> inner = std::span(nest.loops).subspan(first);
    std::vector<For> fill_loops = nest.own_loops;
    for (size_t i = first; i < loops.size(); ++i) {
      if (!loops[i].is_reduced) fill_loops.push_back(nest.loops[i]);
    }
    std::vector<Index> outer_guards;
    std::vector<Index> fill_guards;
    std::vector<Index> update_guards;
    for (const auto& [guard, is_reduced] : nest.guards) {
      const bool is_inner = is_reduced || uses_any(guard, inner);
      (is_inner ? update_guards : outer_guards).push_back(guard);
      if (is_inner && !is_reduced) fill_guards.push_back(guard);
    }

    const Reducer::Tuple values = values_of(nest);
    scatter.value = values[2];
    const std::vector<Index> targets = map_each(std::span(values).subspan(3), to_index);
    const Elements each{{nest.storage.buffer}, nest.storage.locate(nest.element)};
    const Elements target{{nest.storage.buffer}, nest.storage.locate(targets)};
    const Stmt fill = nest_loops(fill_loops, fill_guards, each.write({values[0]}), false);
    const Stmt update = make_if(values[1], target.write({scatter.updated(target.read()[0])}));
    const Stmt slice = make_block({fill, nest_loops(inner, update_guards, update, true)});
    return nest_loops(std::span(nest.loops).first(first), outer_guards, slice, true);
  }

  Stmt lower_map(const Nest& nest) {
    const Elements result{{nest.storage.buffer}, nest.storage.locate(nest.element)};
    const auto guards = map_each(nest.guards, [](const Nest::Guard& guard) { return guard.index; });
    return nest_loops(nest.loops, guards, result.write(values_of(nest)), true);
  }

  /// A reduction's loops and guards, sorted by where they stand.
  struct Sections {
    std::span<const For> outer;
    std::span<const For> inner;
    std::vector<For> tile;
    std::optional<For> reduced_lanes;
    /// Zero until an outer reduction loop comes round again.
    Index pass;
    std::vector<Index> outer_guards;
    std::vector<Index> tile_guards;
    std::vector<Index> update_guards;

    explicit Sections(const Nest& nest) {
      const size_t first = first_accumulating_loop(*nest.stage);
      outer = std::span(nest.loops).first(first);
      inner = std::span(nest.loops).subspan(first);
      for (size_t i = 0; i < nest.loops.size(); ++i) {
        const For& loop = nest.loops[i];
        if (!nest.stage->loops[i].is_reduced) {
          if (i >= first) tile.push_back(loop);
        } else if (i < first) {
          pass += loop.var;
        } else if (loop.kind == LoopKind::Vectorized) {
          reduced_lanes = loop;
        }
      }
      for (const auto& [guard, is_reduced] : nest.guards) {
        const bool is_in_tile = uses_any(guard, tile);
        if (is_in_tile) tile_guards.push_back(guard);
        (is_reduced || is_in_tile ? update_guards : outer_guards).push_back(guard);
      }
    }
  };

  Stmt lower_reduction(const Nest& nest) {
    const Reducer& reducer = nest.stage->stage.as<Reduce>()->reducer;
    const Buffer& result = nest.storage.buffer;
    const Sections sections(nest);
    const bool resumes = sections.pass != 0;

    std::vector<For> lanes = sections.tile;
    if (sections.reduced_lanes) lanes.push_back(*sections.reduced_lanes);
    const Shape shape = map_each(lanes, [](const For& loop) { return loop.var.extent(); });
    Elements totals{{}, vars_of(lanes)};
    // Between passes, the whole tuple waits in memory.
    Elements stored{{}, nest.storage.locate(nest.element)};
    std::vector<Buffer> extras;
    for (size_t i = 0; i < reducer.identities.size(); ++i) {
      const DType type = reducer.identities[i].type();
      const std::string name = result.name() + "_total" + (i > 0 ? std::to_string(i) : "");
      totals.buffers.emplace_back(name, type, shape);
      if (i == reducer.result) {
        stored.buffers.push_back(result);
      } else if (resumes) {
        stored.buffers.push_back(extras.emplace_back(name + "_kept", type, result.shape()));
      }
    }
    Elements folded = totals;
    if (sections.reduced_lanes) folded.indices.back() = 0;
    const auto over_tile = [&](const Stmt& body) {
      return nest_loops(sections.tile, sections.tile_guards, body, false);
    };

    const Reducer::Tuple identities(reducer.identities.begin(), reducer.identities.end());
    const Stmt start = nest_loops(lanes, {}, totals.write(identities), false);
    const Stmt resume =
        resumes ? make_if(sections.pass > 0, over_tile(folded.write(stored.read(), true))) : Stmt();
    const Stmt update =
        totals.write(reducer.combine(totals.read(), values_of(nest)), !sections.reduced_lanes);
    const Stmt updates = nest_loops(sections.inner, sections.update_guards, update, true);
    const Stmt fold = sections.reduced_lanes ? fold_lanes(totals, reducer) : Stmt();
    const Reducer::Tuple kept =
        resumes ? folded.read() : std::vector{folded.read()[reducer.result]};
    const Stmt finish = over_tile(make_block({fold, stored.write(kept)}));

    const Stmt tile =
        with_allocations(totals.buffers, make_block({start, resume, updates, finish}));
    return with_allocations(extras, nest_loops(sections.outer, sections.outer_guards, tile, true));
  }

  const Schedule& schedule_;
  std::vector<Nest> nests_;
  std::unordered_map<Var, std::vector<Stmt>> hints_;
  std::unordered_map<Buffer, const Storage*> storage_;
  Rewriter to_storage_{[this](const Expr& part) {
    const auto* read = part.as<Load>();
    if (read == nullptr) return part;
    const Storage& storage = *storage_.at(read->buffer);
    return load(storage.buffer, storage.locate(read->indices));
  }};
};

}  // namespace

Lowered lower(const Schedule& schedule, const std::string& name) {
  return Lowering(schedule).run(name);
}

}  // namespace tilewright
