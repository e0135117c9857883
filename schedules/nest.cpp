#include "schedules/nest.h"

#include <algorithm>
#include <deque>
#include <map>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "schedules/check_bindings.h"
#include "schedules/guards.h"
#include "schedules/scan_region.h"
#include "schedules/swizzle.h"
#include "te/ranges.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

constexpr int64_t kMostLanes = 256;
constexpr int64_t kMostCopies = 2048;

using Dimension = Storage::Dimension;

template <typename T>
std::vector<T> slice(const std::vector<T>& all, const Dimension& dimension) {
  const auto start = all.begin() + static_cast<ptrdiff_t>(dimension.first);
  return {start, all.begin() + static_cast<ptrdiff_t>(dimension.last) + 1};
}

/// The stage's axes, with those that a step fuses as they are joined. The spans are whole.
std::vector<Dimension> dimensions_of(const ScheduledStage& stage) {
  const Shape& shape = stage.stage.tensor.shape();
  std::vector<Dimension> dimensions;
  for (size_t first = 0; first < shape.size(); first = dimensions.back().last + 1) {
    Dimension dimension{first, first};
    for (const auto& change : stage.history) {
      const auto* fuse = std::get_if<steps::Fuse>(&change);
      if (fuse == nullptr || first + fuse->loops.size() > shape.size()) continue;
      const Dimension joined{first, first + fuse->loops.size() - 1};
      if (slice(stage.axis_names, joined) == fuse->loops) dimension = joined;
    }
    dimension.span = Span::whole(element_count(slice(shape, dimension)));
    dimensions.push_back(dimension);
  }
  return dimensions;
}

/// As `unravel`, but the first extent other than 1 takes what a tail overshoots. A region has 1 for
/// all but the last of its joined axes, and a remainder there would hide how small a tile is.
std::vector<Index> parts_of(const Index& fused, const Shape& extents) {
  const auto first = std::find_if(extents.begin(), extents.end() - 1,
                                  [](const Index& extent) { return extent != 1; });
  std::vector<Index> parts(first - extents.begin());
  append(parts, unravel(fused, Shape(first, extents.end())));
  return parts;
}

/// Replays a stage's splits and fuses: forward for the extents, backward for the values.
class LoopTree {
 public:
  LoopTree(const ScheduledStage& stage, const Shape& axis_extents) : stage_(stage) {
    for (size_t i = 0; i < axis_extents.size(); ++i) {
      extents_[stage.axis_names[i]] = axis_extents[i];
    }
    if (stage.partition) extents_[stage.partition->owner] = stage.partition->parts;
    for (const auto& change : stage.history) {
      match(
          change,
          [&](const steps::Split& split) {
            extents_[split.outer] = ceil_div(extents_.at(split.loop.loop), split.factor);
            extents_[split.inner] = split.factor;
          },
          [&](const steps::Fuse& fuse) { extents_[fuse.fused] = element_count(shape_of(fuse)); });
    }
  }

  /// Fills in the nest's loops and the guards of uneven splits. Returns the value of each axis.
  std::vector<Index> build(Nest& nest) const {
    std::map<std::string, std::pair<Index, bool>> values;  // And whether the loop is reduced.
    for (const Loop& loop : stage_.loops) {
      nest.loops.push_back({Var(loop.name, extents_.at(loop.name)), loop.kind});
      values[loop.name] = {nest.loops.back().var, loop.is_reduced};
    }
    std::vector<std::string> unnamed = stage_.axis_names;
    for (const auto& change : stage_.history) {
      match(
          change, [&](const steps::Split& split) { std::erase(unnamed, split.loop.loop); },
          [&](const steps::Fuse& fuse) {
            for (const std::string& loop : fuse.loops) std::erase(unnamed, loop);
          });
    }
    for (const std::string& name : unnamed) {
      if (values.contains(name)) continue;
      nest.own_loops.push_back({Var(name, extents_.at(name)), LoopKind::Serial});
      values[name] = {nest.own_loops.back().var, false};
    }
    for (size_t i = stage_.history.size(); i-- > 0;) {
      match(
          stage_.history[i],
          [&](const steps::Split& split) {
            const auto& [outer, is_reduced] = values.at(split.outer);
            const Index value = outer * split.factor + values.at(split.inner).first;
            values[split.loop.loop] = {value, is_reduced};
            const Index& extent = extents_.at(split.loop.loop);
            if (floor_mod(extent, split.factor) != 0) {
              nest.guards.push_back({extent - 1 - value, is_reduced});
            }
          },
          [&](const steps::Fuse& fuse) {
            const auto& [fused, is_reduced] = values.at(fuse.fused);
            const std::vector<Index> parts = parts_of(fused, shape_of(fuse));
            for (size_t j = 0; j < parts.size(); ++j)
              values[fuse.loops[j]] = {parts[j], is_reduced};
          });
    }
    if (stage_.partition) nest.owner = values.at(stage_.partition->owner).first;
    return map_each(stage_.axis_names,
                    [&](const std::string& name) { return values.at(name).first; });
  }

 private:
  [[nodiscard]] Shape shape_of(const steps::Fuse& fuse) const {
    return map_each(fuse.loops, [&](const std::string& name) { return extents_.at(name); });
  }

  const ScheduledStage& stage_;
  std::map<std::string, Index> extents_;
};

/// A guard with loads implies none, since the others must hold before it can be evaluated.
void drop_implied_guards(std::vector<Nest::Guard>& guards) {
  for (size_t i = guards.size(); i-- > 0;) {
    std::vector<Index> others;
    for (size_t j = 0; j < guards.size(); ++j) {
      if (j != i && guards[j].is_reduced == guards[i].is_reduced && !guards[j].index.has_loads())
        others.push_back(guards[j].index);
    }
    if (prove_non_negative(guards[i].index, others)) {
      guards.erase(guards.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

class NestPlanner {
 public:
  explicit NestPlanner(const Schedule& schedule) : schedule_(schedule) {}

  std::vector<Nest> run() && {
    for (size_t i = schedule_.stages().size(); i-- > 0;) {
      nests_.push_front(plan(schedule_.stages()[i]));
    }
    std::vector<Nest> nests(std::make_move_iterator(nests_.begin()),
                            std::make_move_iterator(nests_.end()));
    check_bindings(schedule_, nests);
    return nests;
  }

 private:
  [[nodiscard]] Nest plan(const ScheduledStage& stage) const {
    const Buffer& tensor = stage.stage.tensor;
    std::vector<For> enclosing;
    std::vector<Dimension> region;
    if (const std::optional<ScheduledStage::Attachment> attachment = attachment_of(stage)) {
      enclosing = loops_around(*attachment);
      region = region_at(stage, enclosing.back().var, attachment->step);
      if (stage.step_loop()) widen_for_scan(schedule_, stage, enclosing.back().var, region);
    }
    if (stage.storage_scope) roll(stage, enclosing, region);
    const Shape shape = enclosing.empty() ? tensor.shape() : region_shape(region);
    std::optional<Index> turn;
    if (stage.doubling && !enclosing.empty())
      turn = floor_mod(enclosing.back().var, stage.doubling->buffers);

    const auto all = map_each(stage.results(), [&](const ScheduledStage::Result& result) {
      const std::optional<size_t> steps = alternating_axis(stage, result.tensor);
      Shape stored = shape;
      if (steps) stored[*steps] = 2;
      stored = result.layout.physical_shape(stored);
      if (stage.swizzle_step && !can_swizzle(result.tensor.type(), stored)) {
        schedule_.reject(
            *stage.swizzle_step,
            fmt::format("{} is stored as {}, which is not rows of whole runs of 16 bytes; "
                        "compute it in such tiles, or give it a layout",
                        result.name, describe_type(result.tensor.type(), stored)));
      }
      if (turn) stored.insert(stored.begin(), stage.doubling->buffers);
      const Buffer buffer(result.name, result.tensor.type(), stored);
      return Storage{buffer,
                     result.layout,
                     tensor.shape(),
                     region,
                     turn,
                     steps,
                     stage.swizzle_step.has_value()};
    });
    Nest nest{&stage, all.front(), std::move(enclosing)};
    nest.other_storage.assign(all.begin() + 1, all.end());
    if (stage.stage.is_computed()) {
      add_loops(nest, shape);
      check_loops(nest);
      if (!nest.enclosing.empty() && !stage.storage_scope && !stage.step_loop()) {
        append(nest.guards,
               guards_from_readers(schedule_, nest, readers_of(stage), nest.enclosing.back().var));
      }
      drop_implied_guards(nest.guards);
      make_guards_uniform(nest);
      add_outer_guards(nest);
    }
    return nest;
  }

  /// Where a step needs only the one before it, two steps of a state are enough, unless it is an
  /// output or a later stage reads more than its last step.
  [[nodiscard]] std::optional<size_t> alternating_axis(const ScheduledStage& stage,
                                                       const Buffer& state) const {
    const auto* scan = stage.stage.as<Scan>();
    if (scan == nullptr || stage.attachment || contains(schedule_.outputs(), state) ||
        longest_distance(schedule_, stage) > 1)
      return std::nullopt;
    for (const Nest& later : nests_) {
      for (const Load& read : later.stage->stage.reads()) {
        if (read.buffer == state && read.indices[scan->step] != last_step(*scan))
          return std::nullopt;
      }
    }
    return scan->step;
  }

  [[nodiscard]] const Nest& nest_of(const std::string& stage) const {
    return *std::ranges::find(nests_, schedule_.find(stage), &Nest::stage);
  }

  /// A part of a scan's step must be computed inside the loop over the steps.
  [[nodiscard]] std::optional<ScheduledStage::Attachment> attachment_of(
      const ScheduledStage& stage) const {
    const std::optional<LoopName> steps = schedule_.step_loop_around(stage);
    if (!steps) return stage.attachment;
    if (!stage.attachment) return {{*steps, -1}};
    const Var& step = nest_of(steps->stage).var(steps->loop);
    const std::vector<For> loops = loops_around(*stage.attachment);
    if (std::ranges::find(loops, step, &For::var) == loops.end()) {
      schedule_.reject(stage.attachment->step,
                       fmt::format("{} needs the step before; compute it at {}.{} or further in",
                                   stage.name, steps->stage, steps->loop));
    }
    return stage.attachment;
  }

  [[nodiscard]] std::vector<For> loops_around(const ScheduledStage::Attachment& attachment) const {
    const Nest& host = nest_of(attachment.loop.stage);
    const Var& last = host.var(attachment.loop.loop);
    std::vector<For> loops = host.enclosing;
    for (const For& loop : host.loops) {
      loops.push_back(loop);
      if (loop.var == last) break;
    }
    if (loops.back().kind == LoopKind::Vectorized || loops.back().kind == LoopKind::Tensorized) {
      schedule_.reject(attachment.step,
                       "the loop is vectorized; use a loop further out, or inline");
    }
    return loops;
  }

  [[nodiscard]] std::vector<const Nest*> readers_of(const ScheduledStage& stage) const {
    std::vector<const Nest*> readers;
    for (const Nest& reader : nests_) {
      if (!reader.reads_of(stage).empty()) readers.push_back(&reader);
    }
    return readers;
  }

  /// Legal if every reader of the stage runs inside the loop `site`.
  [[nodiscard]] std::vector<Dimension> region_at(const ScheduledStage& stage, const Var& site,
                                                 int step) const {
    const std::vector<const Nest*> readers = readers_of(stage);
    for (const Nest* reader : readers) {
      if (!reader->loops_inside(site)) {
        schedule_.reject(step,
                         fmt::format("{0} reads {1} outside that loop; compute {0} there too, or "
                                     "choose a loop around both",
                                     reader->stage->name, stage.name));
      }
      const auto is_stage = [&](const Load& read) { return stage.computes(read.buffer); };
      if (reader->stage->has_own_loops() &&
          std::ranges::any_of(loads_in(reader->values.front()), is_stage)) {
        schedule_.reject(
            step,
            fmt::format("{} is {} that starts from all of {}; leave that whole, or inline it",
                        reader->stage->name, reader->stage->stage.describe_kind(), stage.name));
      }
    }
    return region_read(stage, readers, site);
  }

  /// Legal if the iterations that share the buffer run in order, and the region slides.
  void roll(const ScheduledStage& stage, const std::vector<For>& enclosing,
            std::vector<Dimension>& region) const {
    const auto expect = [&](bool holds, const std::string& reason) {
      if (!holds) schedule_.reject(stage.storage_scope->step, reason);
    };
    expect(!enclosing.empty(), fmt::format("{0} is computed whole; add compute_at({0}, ...) with "
                                           "the loop that its buffer should roll along",
                                           stage.name));
    const For& site = enclosing.back();
    const std::string& name = site.var.name();
    expect(site.kind != LoopKind::Parallel && !is_bound_loop(site.kind),
           fmt::format("the iterations of {0} run in parallel; split {0}, and compute {1} at the "
                       "inner loop",
                       name, stage.name));
    // A piece may reach into the next step, whose elements would be kept before they are known.
    const std::optional<LoopName> steps = schedule_.step_loop_around(stage);
    expect(!steps || nest_of(steps->stage).var(steps->loop) != site.var,
           fmt::format("{} is computed anew in each step along {}; remove store_at", stage.name,
                       name));
    std::optional<LoopName> parent;
    for (const Nest& host : nests_) {
      for (const For& loop : host.loops) {
        if (enclosing.size() < 2 || loop.var != enclosing[enclosing.size() - 2].var) continue;
        parent = {host.stage->name, loop.var.name()};
      }
    }
    expect(stage.storage_scope->loop == parent,
           fmt::format("a buffer rolls along one loop, here {}, and lives directly outside it; "
                       "write {}",
                       name, to_string(steps::StoreAt{stage.name, parent})));
    expect(make_rolling(region, site.var),
           fmt::format("what one iteration of {} reads of {} does not overlap the next one's by a "
                       "constant shift along one axis; compute_at alone already does no extra work "
                       "if they do not overlap, and otherwise choose a loop that walks a stencil",
                       name, stage.name));
  }

  void add_loops(Nest& nest, Shape extents) const {
    const Stage& stage = nest.stage->stage;
    const size_t rank = extents.size();
    const std::vector<Var> reduced = stage.reduced_axes();
    // A reduction loop outside the accumulators must run once to write the identity.
    const std::span<const Loop> outer(nest.stage->loops.data(),
                                      first_accumulating_loop(*nest.stage));
    const bool must_run = std::ranges::any_of(outer, &Loop::is_reduced);
    for (const Var& axis : reduced) {
      extents.push_back(must_run ? max(axis.extent(), 1) : axis.extent());
    }

    std::vector<Index> values = LoopTree(*nest.stage, extents).build(nest);
    if (const auto* scan = stage.as<Scan>(); scan != nullptr && scan->sense == Order::Descending) {
      values[scan->step] = extents[scan->step] - 1 - values[scan->step];
    }
    for (size_t i = 0; i < reduced.size(); ++i) {
      if (extents[rank + i] == reduced[i].extent()) continue;
      nest.guards.push_back({reduced[i].extent() - 1 - values[rank + i], true});
    }
    for (const Dimension& dimension : nest.storage.region) {
      const Shape shape = slice(stage.tensor.shape(), dimension);
      const Index value = dimension.span.value_at(values[dimension.last]);
      if (dimension.advance > 0) {  // After the first iteration, only the end of the span is new.
        const Index kept = dimension.span.count() - dimension.advance;
        nest.guards.push_back(
            {values[dimension.last] - kept * min(nest.enclosing.back().var, 1), false});
      }
      nest.guards.push_back({value, false});
      nest.guards.push_back({element_count(shape) - 1 - value, false});
      std::ranges::copy(unravel(value, shape),
                        values.begin() + static_cast<ptrdiff_t>(dimension.first));
    }

    std::vector<Var> axes = stage.axes();
    append(axes, reduced);
    const Substitution bindings = bind_vars(axes, values);
    Rewriter rewriter = substituter(bindings);
    nest.values = map_each(stage.values(), [&](const Expr& value) { return rewriter(value); });
    nest.element.assign(values.begin(), values.begin() + static_cast<ptrdiff_t>(rank));
    const ReductionRange range = range_in_loops(*nest.stage);
    nest.guarded_values =
        map_each(range.values, [&](const Expr& value) { return rewriter(value); });
    for (const Index& guard : range.guards) nest.guards.push_back({rewriter(guard), true, true});
  }

  /// A guard can stand outside a reduction's loops only if what it reads is there already.
  [[nodiscard]] ReductionRange range_in_loops(const ScheduledStage& stage) const {
    const auto* reduce = stage.stage.as<Reduce>();
    if (reduce == nullptr) return {{}, stage.stage.values()};
    const auto is_computed_inside = [&](const Load& read) {
      const auto& attachment = schedule_.stage(read.buffer).attachment;
      if (!attachment || attachment->loop.stage != stage.name) return false;
      return std::ranges::find(stage.loops, attachment->loop.loop, &Loop::name) >=
             std::ranges::find_if(stage.loops, &Loop::is_reduced);
    };
    ReductionRange range = range_of(*reduce);
    for (const Index& guard : range.guards) {
      if (std::ranges::any_of(loads_in(guard), is_computed_inside)) return {{}, reduce->values};
    }
    return range;
  }

  /// A vectorized loop is innermost; it and unrolled loops are short and of constant extent; no
  /// parallel loop lies inside another.
  void check_loops(const Nest& nest) const {
    int64_t copies = 1;
    bool is_parallel = false;
    for (const For& loop : nest.enclosing) {
      if (loop.kind == LoopKind::Unrolled) copies *= loop.var.extent().value();
      is_parallel |= loop.kind == LoopKind::Parallel;
    }
    for (size_t i = 0; i < nest.loops.size(); ++i) {
      const auto& [name, is_reduced, kind, step] = nest.stage->loops[i];
      const auto expect = [&, step = step](bool holds, const std::string& reason) {
        if (!holds) schedule_.reject(step, reason);
      };
      if (kind == LoopKind::Serial || kind > LoopKind::Vectorized) continue;
      if (kind == LoopKind::Parallel) {
        expect(!std::exchange(is_parallel, true),
               "it lies inside another parallel loop; fuse the two, or leave this one serial");
        continue;
      }
      const Index& extent = nest.loops[i].var.extent();
      const bool is_vector = kind == LoopKind::Vectorized;
      const std::string remedy =
          fmt::format("split {} and {} the inner loop", name, is_vector ? "vectorize" : "unroll");
      expect(extent.is_constant(),
             fmt::format("extent {} is not constant; {}", to_string(extent), remedy));
      if (is_vector) {
        expect(extent.value() <= kMostLanes,
               fmt::format("{} lanes are more than {}; {}", extent.value(), kMostLanes, remedy));
        expect(i + 1 == nest.loops.size(),
               fmt::format("{} lies inside it; reorder so that {} is innermost",
                           nest.stage->loops.back().name, name));
      } else {
        copies *= std::min(extent.value(), kMostCopies + 1);
        expect(
            copies <= kMostCopies,
            fmt::format("it would make more than {} copies of the body; {}", kMostCopies, remedy));
      }
    }
  }

  const Schedule& schedule_;
  std::deque<Nest> nests_;
};

}  // namespace

std::vector<Index> Storage::locate(const std::vector<Index>& indices) const {
  std::vector<Index> local = region.empty() ? indices : std::vector<Index>(indices.size());
  for (const Dimension& dimension : region) {
    const Index value = ravel(slice(indices, dimension), slice(tensor_shape, dimension));
    const Index position = dimension.span.position_of(value);
    local[dimension.last] = dimension.advance > 0
                                ? floor_mod(position + dimension.travel, dimension.span.count())
                                : position;
  }
  if (alternating_axis) local[*alternating_axis] = floor_mod(local[*alternating_axis], 2);
  local = layout.physical_indices(local);
  if (is_swizzled) local.back() = swizzled_column(buffer, local.end()[-2], local.back());
  if (turn) local.insert(local.begin(), *turn);
  return local;
}

bool Nest::is_shared() const {
  const auto has = [](const std::vector<For>& list, LoopKind kind) {
    return std::ranges::find(list, kind, &For::kind) != list.end();
  };
  return has(enclosing, LoopKind::Threads) ? has(loops, LoopKind::Threads)
                                           : has(enclosing, LoopKind::Blocks);
}

bool Nest::is_on_gpu() const {
  return std::ranges::any_of(loops, is_bound_loop, &For::kind) ||
         std::ranges::any_of(enclosing, is_bound_loop, &For::kind);
}

const Var& Nest::var(const std::string& loop) const {
  return loops.at(std::ranges::find(stage->loops, loop, &Loop::name) - stage->loops.begin()).var;
}

std::optional<std::vector<For>> Nest::loops_inside(const Var& outer) const {
  std::vector<For> all = enclosing;
  append(all, loops);
  const auto found = std::ranges::find(all, outer, &For::var);
  if (found == all.end()) return std::nullopt;
  return std::vector(found + 1, all.end());
}

std::vector<Load> Nest::reads_of(const ScheduledStage& source) const {
  std::vector<Load> reads;
  for (const Expr& value : values) {
    std::ranges::copy_if(loads_in(value), std::back_inserter(reads),
                         [&](const Load& read) { return source.computes(read.buffer); });
  }
  return reads;
}

const Storage& Nest::storage_of(const Buffer& tensor) const {
  const auto& others = stage->other_results;
  const auto found = std::ranges::find(others, tensor, &ScheduledStage::Result::tensor);
  return found != others.end() ? other_storage[found - others.begin()] : storage;
}

Load Nest::in_storage(const Load& read) const {
  const Storage& place = storage_of(read.buffer);
  return {place.buffer, place.locate(read.indices)};
}

std::vector<Dimension> region_read(const ScheduledStage& stage,
                                   const std::vector<const Nest*>& readers, const Var& site) {
  std::vector<Load> reads;
  std::vector<Var> running;
  for (const Nest* reader : readers) {
    append(reads, reader->reads_of(stage));
    const std::vector<For> inside = reader->loops_inside(site).value();
    for (const For& loop : inside) add_once(running, loop.var);
    if (std::ranges::count(stage.loops, LoopKind::Threads, &Loop::kind) == 0) continue;
    for (const auto* loops : {&reader->enclosing, &reader->loops}) {
      for (const For& loop : *loops) {
        if (loop.kind == LoopKind::Threads) add_once(running, loop.var);
      }
    }
  }
  std::vector<Dimension> region = dimensions_of(stage);
  for (Dimension& dimension : region) {
    const Shape shape = slice(stage.stage.tensor.shape(), dimension);
    std::vector<Index> indices;
    for (const Load& read : reads) add_once(indices, ravel(slice(read.indices, dimension), shape));
    const std::optional<Span> span = span_of(indices, running);
    if (!span) continue;
    // The whole axis may be shorter than a tile and yet symbolic, as min(n, 10) is. Its loops could
    // then not be unrolled or vectorized, so a constant span is better even if it is longer.
    const Index whole = dimension.span.count();
    const bool fixes_extent = span->count().is_constant() && !whole.is_constant();
    if (fixes_extent || !prove_at_most(whole, span->count())) dimension.span = *span;
  }
  return region;
}

bool make_rolling(std::vector<Dimension>& region, const Var& site) {
  const auto moves = [&](const Dimension& dimension) { return uses(dimension.span.base, site); };
  if (std::ranges::count_if(region, moves) != 1) return false;
  Dimension& dimension = *std::ranges::find_if(region, moves);
  const Span& span = dimension.span;
  const int64_t step = span.base.coefficient(site);
  const int64_t stride = span.levels.front().stride;
  if (span.levels.size() > 1 || step <= 0 || step % stride != 0) return false;
  if (uses(span.base - Index(site) * step, site)) return false;
  if (!prove_at_most(step / stride + 1, span.count())) return false;
  dimension.advance = step / stride;
  dimension.travel = Index(site) * dimension.advance;
  return true;
}

Shape region_shape(const std::vector<Dimension>& region) {
  Shape shape;
  for (const Dimension& dimension : region) {
    shape.resize(dimension.last, 1);
    shape.push_back(dimension.span.count());
  }
  return shape;
}

size_t first_accumulating_loop(const ScheduledStage& stage) {
  const std::vector<Loop>& loops = stage.loops;
  size_t run = loops.size();
  const auto accumulates = [](const Loop& loop) {
    return (loop.is_reduced && !is_bound_loop(loop.kind)) || is_tile_loop(loop.kind);
  };
  while (run > 0 && accumulates(loops[run - 1])) --run;
  for (size_t i = run; i < loops.size(); ++i) {
    if (loops[i].is_reduced) return i;
  }
  return run;
}

const Nest& nest_of(const std::vector<Nest>& nests, const Buffer& tensor) {
  return *std::ranges::find_if(nests,
                               [&](const Nest& nest) { return nest.stage->computes(tensor); });
}

std::vector<Nest> plan_nests(const Schedule& schedule) { return NestPlanner(schedule).run(); }

}  // namespace tilewright
