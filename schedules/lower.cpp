// A reduction keeps its accumulators in a small buffer that is indexed only by unrolled and
// vectorized loops, so that it ends up in registers:
//
//   for each outer loop:
//     for the tile: total = identity, or what an earlier pass of an outer reduction loop stored
//     for the inner reduction loops, and the tile: total = combine(total, value)
//     for the tile: result = total
#include "schedules/lower.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/error.h"
#include "ir/extents.h"
#include "schedules/async_copy.h"
#include "schedules/carried_state.h"
#include "schedules/guards.h"
#include "schedules/lower_sort.h"
#include "schedules/nest.h"
#include "schedules/prefetch.h"
#include "schedules/tensorize.h"
#include "schedules/tile_product.h"
#include "schedules/uniform_members.h"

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
  Expr on_data = true;  // The others guard its loads.
  std::erase_if(guards, [&](const Index& guard) {
    if (!is_due(guard)) return false;
    Expr& group = guard.has_loads() ? on_data : condition;
    group = group && non_negative(guard);
    return true;
  });
  return make_if(condition, make_if(on_data, body));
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

/// Folds the last axis of `accumulators` into its first element, by halves.
Stmt fold_lanes(const Elements& accumulators, const Reducer& reducer) {
  std::vector<Stmt> rounds;
  for (int64_t count = accumulators.buffers[0].shape().back().value(); count > 1;
       count -= count / 2) {
    const Var lane("lane", count / 2);
    Elements low = accumulators;
    Elements high = accumulators;
    low.indices.back() = lane;
    high.indices.back() = Index(lane) + (count - (count / 2));
    rounds.push_back(
        make_for(lane, LoopKind::Vectorized, low.write(reducer.combine(low.read(), high.read()))));
  }
  return make_block(rounds);
}

/// Gives each of `count` neighbouring threads the fold of all their accumulators.
Stmt fold_threads(const Elements& accumulators, const Reducer& reducer, int64_t count) {
  Elements others;
  for (const Buffer& total : accumulators.buffers)
    others.buffers.emplace_back("other", total.type(), Shape{});
  std::vector<Stmt> rounds;
  for (int64_t distance = count / 2; distance > 0; distance /= 2) {
    for (size_t i = 0; i < accumulators.buffers.size(); ++i) {
      rounds.push_back(make_gpu_op({GpuOp::Kind::Shuffle,
                                    {{others.buffers[i]}},
                                    {{accumulators.buffers[i], accumulators.indices}},
                                    distance}));
    }
    rounds.push_back(accumulators.write(reducer.combine(accumulators.read(), others.read())));
  }
  return with_allocations(others.buffers, make_block(rounds));
}

/// Makes one loop of neighbours that are bound alike.
Stmt bound_loop(std::span<const For> loops, const Stmt& body) {
  if (loops.size() == 1) return make_for(loops[0].var, loops[0].kind, body);
  const std::vector<Var> vars = map_each(loops, [](const For& loop) { return loop.var; });
  const Shape extents = extents_of(vars);
  const Var all(loops[0].kind == LoopKind::Blocks ? "block" : "thread", element_count(extents));
  return make_for(all, loops[0].kind, substitute(body, bind_vars(vars, unravel(all, extents))));
}

/// The results of `nest` at its current element, by the member of the tuple that each holds.
std::map<size_t, Load> result_elements(const Nest& nest) {
  std::map<size_t, Load> elements;
  for (const ScheduledStage::Result& result : nest.stage->results()) {
    elements.emplace(result.member, nest.in_storage({result.tensor, nest.element}));
  }
  return elements;
}

Stmt store_members(const std::map<size_t, Load>& elements, const Reducer::Tuple& values) {
  return make_store(map_each(elements, [&](const auto& entry) {
    return Write{entry.second.buffer, entry.second.indices, values[entry.first]};
  }));
}

/// Whether a scatter gives each thread a strip of every row, in a tensor that exceeds the caches.
/// Main memory takes whole rows twice as fast, so the threads then fill those first.
bool fills_whole_rows(const Nest& nest, std::span<const For> outer) {
  constexpr int64_t kCachedBytes = 8 << 20;
  return outer.size() == 1 && outer.front().kind == LoopKind::Parallel && !nest.own_loops.empty() &&
         !nest.owner && estimate(nest.storage.buffer.bytes()) > kCachedBytes &&
         uses(nest.storage.locate(nest.element).back(), outer.front().var);
}

std::vector<Index> guards_of(const Nest& nest) {
  return map_each(nest.guards, [](const Nest::Guard& guard) { return guard.index; });
}

class Lowering {
 public:
  explicit Lowering(const Schedule& schedule)
      : schedule_(schedule),
        nests_(plan_nests(schedule)),
        hints_(plan_prefetches(schedule, nests_)) {
    for (const Nest& nest : nests_) {
      for (const auto& result : nest.stage->results()) {
        storage_.emplace(result.tensor, &nest.storage_of(result.tensor));
      }
    }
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
    std::vector<const Nest*> stored;
    for (const Nest& nest : nests_) {
      const Stage& stage = nest.stage->stage;
      const bool is_here = nest.enclosing.empty() ? !site : site == nest.enclosing.back().var;
      if (!is_here || !stage.is_computed() || nest.stage->doubling) continue;
      if (!nest.stage->storage_scope) stored.push_back(&nest);
      statements.push_back(lower_stage(nest));
    }
    if (site && hints_.contains(*site)) append(statements, hints_.at(*site));
    statements.push_back(rest);
    return with_storage(stored, make_block(statements));
  }

  /// `body` inside the allocations for those results of `nests` that are not outputs.
  [[nodiscard]] Stmt with_storage(const std::vector<const Nest*>& nests, Stmt body) const {
    for (size_t i = nests.size(); i-- > 0;) {
      for (const auto& result : nests[i]->stage->results()) {
        if (contains(schedule_.outputs(), result.tensor)) continue;
        body = make_allocate(
            {storage_.at(result.tensor)->buffer, body, std::nullopt, nests[i]->is_shared()});
      }
    }
    return body;
  }

  /// The stages at `loop` for which `setting` is set.
  [[nodiscard]] std::vector<const Nest*> stages_at(const Var& loop,
                                                   auto ScheduledStage::* setting) const {
    std::vector<const Nest*> found;
    for (const Nest& nest : nests_) {
      if (nest.stage->*setting && nest.enclosing.back().var == loop) found.push_back(&nest);
    }
    return found;
  }

  /// The two halves of fetching a stage ahead. Between them the elements wait in `registers`.
  std::pair<Stmt, Stmt> start_and_finish(const Nest& nest, std::vector<Buffer>& registers) {
    const Elements result{{nest.storage.buffer}, nest.storage.locate(nest.element)};
    if (nest.stage->doubling->is_async) {
      const AsyncCopy copy = as_async_copy(nest, values_of(nest).front()).value();
      return {nest_loops(std::span(nest.loops).first(nest.loops.size() - 1), copy.guards,
                         make_gpu_op(copy.op), true),
              {}};
    }
    std::vector<For> own = nest.loops;
    std::erase_if(own, [](const For& loop) { return loop.kind == LoopKind::Threads; });
    const Shape shape = map_each(own, [](const For& loop) { return loop.var.extent(); });
    const Elements waiting{
        {registers.emplace_back(nest.stage->name + "_next", nest.storage.buffer.type(), shape)},
        vars_of(own)};
    return {nest_loops(nest.loops, guards_of(nest), waiting.write(values_of(nest)), true),
            nest_loops(nest.loops, guards_of(nest), result.write(waiting.read()), false)};
  }

  /// `loop` around `body`. Each iteration starts to fetch a later one's part of the `doubled`
  /// stages, into the buffer that the iteration before it has read.
  Stmt fetching_ahead(const For& loop, const std::vector<const Nest*>& doubled, const Stmt& body) {
    std::vector<Stmt> starts;
    std::vector<Stmt> finishes;
    std::vector<Buffer> registers;
    GpuOp barrier{GpuOp::Kind::Barrier};
    std::vector<int64_t> leads;
    std::optional<int64_t> shortest_async;
    for (const Nest* nest : doubled) {
      std::tie(starts.emplace_back(), finishes.emplace_back()) = start_and_finish(*nest, registers);
      const Buffer& buffer = nest->storage.buffer;
      barrier.read.push_back({buffer, std::vector<Index>(buffer.rank())});
      const int64_t lead = leads.emplace_back(nest->stage->doubling->buffers - 1);
      if (nest->stage->doubling->is_async)
        shortest_async = std::min(shortest_async.value_or(lead), lead);
    }
    const auto if_async = [&](GpuOp::Kind kind, int64_t count) {
      return shortest_async ? make_gpu_op({.kind = kind, .count = count}) : Stmt();
    };
    const auto around = [&](const Index& now, const Stmt& work) {
      const auto ahead = [&](const std::vector<Stmt>& halves) {
        std::map<int64_t, Stmt> by_lead;
        for (size_t i = 0; i < halves.size(); ++i)
          by_lead[leads[i]] = make_block({by_lead[leads[i]], halves[i]});
        return make_block(map_each(by_lead, [&](const auto& entry) {
          const Index next = now + entry.first;
          return make_if(next >= 0 && next < loop.var.extent(),
                         substitute(entry.second, {{loop.var, next}}));
        }));
      };
      return make_block(
          {ahead(starts), if_async(GpuOp::Kind::CommitCopies, 0), work, ahead(finishes)});
    };
    std::vector<Stmt> all{make_gpu_op(barrier)};
    for (int64_t early = std::ranges::max(leads); early > 0; --early)
      all.push_back(around(-early, {}));
    const Stmt arrival = if_async(GpuOp::Kind::FinishCopies, shortest_async.value_or(1) - 1);
    all.push_back(make_for(loop.var, loop.kind,
                           make_block({arrival, make_gpu_op(barrier), around(loop.var, body)})));
    return with_storage(doubled, with_allocations(registers, make_block(all)));
  }

  /// `body` inside `loops`, with each guard as far out as it can go. With `is_main`, the loops also
  /// get what is attached to them.
  Stmt nest_loops(std::span<const For> loops, std::vector<Index> guards, Stmt body, bool is_main) {
    guards = to_storage_(guards);
    for (size_t i = loops.size(); i-- > 0;) {
      const Var& var = loops[i].var;
      const std::vector<const Nest*> none;
      const auto rolling = is_main ? stages_at(var, &ScheduledStage::storage_scope) : none;
      const auto doubled = is_main ? stages_at(var, &ScheduledStage::doubling) : none;
      if (is_main && rolling.empty()) body = with_stages_at(var, body);
      body = with_due_guards(guards, [&](const Index& guard) { return uses(guard, var); }, body);
      // Later iterations count on what this one adds to a rolling buffer, even if it is skipped.
      if (!rolling.empty()) body = with_stages_at(var, body);
      if (!is_bound_loop(loops[i].kind)) {
        body = with_storage(rolling, doubled.empty() ? make_for(var, loops[i].kind, body)
                                                     : fetching_ahead(loops[i], doubled, body));
      } else if (i == 0 || loops[i - 1].kind != loops[i].kind) {
        body = bound_loop(loops.subspan(i, std::ranges::count(loops, loops[i].kind, &For::kind)),
                          body);
      }
    }
    return with_due_guards(guards, [](const Index&) { return true; }, body);
  }

  Reducer::Tuple values_of(const Nest& nest) {
    return map_each(nest.guarded_values, [&](const Expr& value) { return to_storage_(value); });
  }

  Stmt lower_stage(const Nest& nest) {
    const Stage& stage = nest.stage->stage;
    if (const auto* scatter = stage.as<Scatter>()) return lower_scatter(nest, *scatter);
    if (const auto* sort = stage.as<Sort>()) return lower_rows(nest, *sort);
    if (const std::optional<CarriedState> state =
            nest.is_on_gpu() ? std::nullopt : carry_in_registers(nest))
      return lower_scan(nest, *state);
    const bool copies_tuple = !nest.other_storage.empty() && stage.reduced_axes().empty();
    return stage.as<Reduce>() != nullptr && !copies_tuple ? lower_reduction(nest) : lower_map(nest);
  }

  Stmt lower_rows(const Nest& nest, const Sort& sort) {
    const auto write = [&](const Index& rank, const Expr& number) {
      std::vector<Index> element = nest.element;
      element[sort.axis] = rank;
      return Elements{{nest.storage.buffer}, nest.storage.locate(element)}.write({number});
    };
    const Stmt row = lower_sort(sort, nest.own_loops.back().var, values_of(nest).front(), write);
    return nest_loops(nest.loops, guards_of(nest), row, true);
  }

  /// The loops outside the first reduced one pick a slice of the tensor. Each fills its slice, and
  /// then makes all the updates to it.
  Stmt lower_scatter(const Nest& nest, Scatter scatter) {
    const std::vector<Loop>& loops = nest.stage->loops;
    const size_t first =
        std::ranges::find_if(
            loops, [](const Loop& loop) { return loop.is_reduced || is_tile_loop(loop.kind); }) -
        loops.begin();
    const std::span<const For> outer = std::span(nest.loops).first(first);
    const std::span<const For> inner = std::span(nest.loops).subspan(first);
    std::vector<For> fill_loops = nest.own_loops;
    for (size_t i = first; i < loops.size(); ++i) {
      if (!loops[i].is_reduced) fill_loops.push_back(nest.loops[i]);
    }
    std::vector<Index> outer_guards;
    std::vector<Index> fill_guards;
    std::vector<Index> update_guards;
    for (const auto& [guard, is_reduced, is_range] : nest.guards) {
      const bool is_inner = is_reduced || uses_any(guard, inner);
      (is_inner ? update_guards : outer_guards).push_back(guard);
      if (is_inner && !is_reduced) fill_guards.push_back(guard);
    }

    const Reducer::Tuple values = values_of(nest);
    scatter.value = values[2];
    const std::vector<Index> targets = map_each(std::span(values).subspan(3), to_index);
    const Elements each{{nest.storage.buffer}, nest.storage.locate(nest.element)};
    const Elements target{{nest.storage.buffer}, nest.storage.locate(targets)};
    Stmt update = target.write({scatter.updated(target.read()[0])});
    Stmt start = each.write({values[0]});
    if (nest.owner) {
      // Rows are numbered over the axes along which data moves, and dealt out in turn.
      const std::vector<Var> axes =
          map_each(nest.own_loops, [](const For& loop) { return loop.var; });
      std::vector<Index> hit;
      for (size_t axis = 0; axis < targets.size(); ++axis) {
        if (!scatter.is_free(axis)) hit.push_back(targets[axis]);
      }
      const Shape rows = extents_of(axes);
      const int64_t parts = nest.stage->partition->parts;
      update = make_if(equal(Expr(floor_mod(ravel(hit, rows), parts)), Expr(*nest.owner)), update);
      const Var round("round", ceil_div(element_count(rows), parts));
      const Index row = (Index(round) * parts) + *nest.owner;
      start = make_if(row < element_count(rows),
                      substitute(start, bind_vars(axes, unravel(row, rows))));
      fill_loops.erase(fill_loops.begin(), fill_loops.begin() + std::ssize(axes));
      fill_loops.insert(fill_loops.begin(), {round, LoopKind::Serial});
    }
    const Stmt updates = nest_loops(inner, update_guards, make_if(values[1], update), true);
    if (!fills_whole_rows(nest, outer)) {
      const Stmt fill = nest_loops(fill_loops, fill_guards, start, false);
      return nest_loops(outer, outer_guards, make_block({fill, updates}), true);
    }
    fill_loops.front().kind = LoopKind::Parallel;
    fill_loops.insert(fill_loops.begin() + std::ssize(nest.own_loops),
                      {outer.front().var, LoopKind::Serial});
    append(fill_guards, outer_guards);
    return make_block({nest_loops(fill_loops, fill_guards, start, false),
                       nest_loops(outer, outer_guards, updates, true)});
  }

  Stmt lower_scan(const Nest& nest, const CarriedState& state) {
    std::vector<Write> writes = state.writes;
    for (const auto& [member, element] : result_elements(nest))
      writes.push_back({element.buffer, element.indices, state.values[member]});
    for (Write& write : writes) write.value = to_storage_(write.value);
    const std::span<const For> inner = std::span(nest.loops).subspan(state.first_loop);
    std::vector<Index> inner_guards;
    std::vector<Index> outer_guards;
    for (const Index& guard : guards_of(nest))
      (uses_any(guard, inner) ? inner_guards : outer_guards).push_back(guard);
    const Stmt steps = make_block(
        {state.start, nest_loops(inner, inner_guards, make_store(std::move(writes)), true)});
    return nest_loops(std::span(nest.loops).first(state.first_loop), outer_guards,
                      with_allocations(state.registers, steps), true);
  }

  Stmt lower_map(const Nest& nest) {
    const Stmt store = store_members(result_elements(nest), values_of(nest));
    return nest_loops(nest.loops, guards_of(nest), store, true);
  }

  /// A reduction's loops and guards, sorted by where they stand.
  struct Sections {
    std::span<const For> outer;
    std::span<const For> inner;
    std::vector<For> tile;
    std::optional<For> reduced_lanes;
    std::optional<Var> reduced_threads;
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
        } else if (loop.kind == LoopKind::Threads) {
          reduced_threads = loop.var;
        } else if (i < first) {
          pass += loop.var;
        } else if (loop.kind == LoopKind::Vectorized && !nest.is_on_gpu()) {
          reduced_lanes = loop;  // A GPU's thread takes the lanes in turn, and needs one total.
        }
      }
      for (const auto& [guard, is_reduced, is_range] : nest.guards) {
        const bool is_in_tile = !is_reduced && uses_any(guard, tile);
        if (is_in_tile) tile_guards.push_back(guard);
        (is_reduced || is_in_tile ? update_guards : outer_guards).push_back(guard);
        // A whole pass may lie outside a range. The first must run, to write the identity.
        if (is_reduced && is_range && pass != 0 && !uses_any(guard, inner))
          outer_guards.push_back(max(guard, -pass));
      }
    }
  };

  /// The accumulators are tiles, which go straight to the result.
  Stmt lower_tile_product(const Nest& nest) {
    const TileProduct product(nest, nests_);
    Sections sections(nest);
    std::erase_if(sections.update_guards,
                  [&](const Index& guard) { return product.covers(guard); });
    const size_t count = sections.inner.size() - std::min(product.loops(), sections.inner.size());
    const auto steps = [&](bool is_whole) {
      return nest_loops(sections.inner.first(count), sections.update_guards, product.step(is_whole),
                        true);
    };
    const Stmt tile =
        make_block({product.start(sections.pass > 0),
                    make_if(product.is_whole(), steps(true), steps(false)), product.finish()});
    std::erase_if(sections.outer_guards, [&](const Index& guard) { return product.covers(guard); });
    const size_t outside = nest.loops.size() - product.loops() - count;
    return nest_loops(sections.outer.first(outside), sections.outer_guards, tile, true);
  }

  Stmt update_loops(const Nest& nest, const Sections& sections, const Elements& accumulators) {
    const Reducer& reducer = nest.stage->stage.as<Reduce>()->reducer;
    std::vector<Index> guards = sections.update_guards;
    // A lane that a range switches off still holds a result.
    const bool has_spare_lanes =
        !sections.reduced_lanes && std::ranges::none_of(nest.guards, [&](const Nest::Guard& guard) {
          return guard.is_reduced && nest.loops.back().kind == LoopKind::Vectorized &&
                 uses(guard.index, nest.loops.back().var);
        });
    const auto loops_with = [&](const Reducer::Tuple& values) {
      const Reducer::Tuple totals = with_uniform_members(nest, accumulators.read());
      const Stmt update = accumulators.write(reducer.combine(totals, values), has_spare_lanes);
      return nest_loops(sections.inner, guards, update, true);
    };
    const Reducer::Tuple values = values_of(nest);
    const std::optional<RowTail> tail = find_row_tail(nest, nests_);
    if (!tail) return loops_with(values);
    const auto& [row, last] = *tail;
    std::erase(guards, last - row);
    const Reducer::Tuple repeating = map_each(values, [&](const Expr& value) {
      return substitute(value, {{row, min(Index(row), last)}});
    });
    return make_if(last >= row.extent() - 1, loops_with(values),
                   make_if(last >= 0, loops_with(repeating)));
  }

  Stmt lower_reduction(const Nest& nest) {
    if (TileProduct::is_wanted_by(nest)) return lower_tile_product(nest);
    const Reducer& reducer = nest.stage->stage.as<Reduce>()->reducer;
    const Buffer& result = nest.storage.buffer;
    const Sections sections(nest);
    const bool resumes = sections.pass != 0;

    std::vector<For> lanes = sections.tile;
    if (sections.reduced_lanes) lanes.push_back(*sections.reduced_lanes);
    const Shape shape = map_each(lanes, [](const For& loop) { return loop.var.extent(); });
    Elements accumulators{{}, vars_of(lanes)};
    // Between passes, the whole tuple waits in memory.
    std::map<size_t, Load> stored = result_elements(nest);
    std::vector<Buffer> extras;
    for (size_t i = 0; i < reducer.identities.size(); ++i) {
      const DType type = reducer.identities[i].type();
      const std::string name = result.name() + "_total" + (i > 0 ? std::to_string(i) : "");
      accumulators.buffers.emplace_back(name, type, shape);
      if (!resumes || stored.contains(i)) continue;
      extras.emplace_back(name + "_kept", type, result.shape());
      stored.emplace(i, Load{extras.back(), nest.storage.locate(nest.element)});
    }
    Elements folded = accumulators;
    if (sections.reduced_lanes) folded.indices.back() = 0;
    const auto over_tile = [&](const Stmt& body) {
      return nest_loops(sections.tile, sections.tile_guards, body, false);
    };

    const Reducer::Tuple identities(reducer.identities.begin(), reducer.identities.end());
    const Stmt start = nest_loops(lanes, {}, accumulators.write(identities), false);
    const auto earlier = map_each(
        stored, [](const auto& entry) { return load(entry.second.buffer, entry.second.indices); });
    const Stmt resume =
        resumes ? make_if(sections.pass > 0, over_tile(folded.write(earlier, true))) : Stmt();
    const Stmt product =
        as_matrix_product(nest, nests_, {accumulators.buffers[0], accumulators.indices});
    const Stmt updates =
        product.is_empty()
            ? update_loops(nest, sections, accumulators)
            : nest_loops(sections.inner.first(sections.inner.size() - kTensorizedLoops),
                         sections.update_guards, product, true);
    const Stmt fold = sections.reduced_lanes ? fold_lanes(accumulators, reducer) : Stmt();
    Stmt finish = over_tile(make_block({fold, store_members(stored, folded.read())}));
    if (const std::optional<Var>& thread = sections.reduced_threads) {
      std::vector<For> each = lanes;  // A shuffle moves one element.
      for (For& loop : each) loop.kind = LoopKind::Unrolled;
      const Stmt across = fold_threads(accumulators, reducer, thread->extent().value());
      finish =
          make_block({nest_loops(each, {}, across, false), make_if(Index(*thread) <= 0, finish)});
    }

    const Stmt tile =
        with_allocations(accumulators.buffers, make_block({start, resume, updates, finish}));
    return with_allocations(extras, nest_loops(sections.outer, sections.outer_guards, tile, true));
  }

  const Schedule& schedule_;
  std::vector<Nest> nests_;
  std::unordered_map<Var, std::vector<Stmt>> hints_;
  std::unordered_map<Buffer, const Storage*> storage_;
  Rewriter to_storage_{[this](const Expr& part) {
    const auto* read = part.as<Load>();
    if (read == nullptr || !storage_.contains(read->buffer)) return part;
    const Storage& storage = *storage_.at(read->buffer);
    return load(storage.buffer, storage.locate(read->indices));
  }};
};

}  // namespace

Lowered lower(const Schedule& schedule, const std::string& name) {
  return Lowering(schedule).run(name);
}

Stmt join_arguments(Lowered& whole, const Lowered& part, bool shares_outputs) {
  Function& function = whole.function;
  std::unordered_map<Buffer, Buffer> same;
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    const auto is_alike = [&](const Stage& input) {
      return input.tensor == part.inputs[i].tensor && input.layout == part.inputs[i].layout;
    };
    const size_t position = std::ranges::find_if(whole.inputs, is_alike) - whole.inputs.begin();
    if (position == whole.inputs.size()) {
      whole.inputs.push_back(part.inputs[i]);
      function.inputs.push_back(part.function.inputs[i]);
    }
    same.emplace(part.function.inputs[i], function.inputs[position]);
  }
  for (size_t i = 0; shares_outputs && i < function.outputs.size(); ++i)
    same.emplace(part.function.outputs[i], function.outputs[i]);
  for (const Var& size : part.function.sizes) add_once(function.sizes, size);
  Rewriter rewriter([&](const Expr& each) {
    const auto* read = each.as<Load>();
    return read != nullptr && same.contains(read->buffer)
               ? load(same.at(read->buffer), read->indices)
               : each;
  });
  return rewrite(part.function.body, rewriter);
}

}  // namespace tilewright
