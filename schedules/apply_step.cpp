// Applying steps. Each handler states its legality condition, checks it, and only then changes
// the schedule.
#include "schedules/apply_step.h"

#include <algorithm>

#include "ir/error.h"
#include "schedules/as_matrices.h"
#include "schedules/factor_reduction.h"
#include "schedules/step_loops.h"
#include "te/contraction.h"
#include "te/tensor.h"
#include "te/tuples.h"

namespace tilewright {
namespace {

/// A block pads its axis, so an absurd one would cost memory however small the tensor.
constexpr int64_t kLargestBlock = 4096;

/// The loops of a scan that are made of its free axes alone.
std::vector<std::string> free_loops(const ScheduledStage& stage) {
  std::vector<std::string> names = map_each(stage.stage.as<Scan>()->free_axes,
                                            [&](size_t axis) { return stage.axis_names[axis]; });
  const auto is_free = [&](const std::string& name) { return contains(names, name); };
  for (const auto& change : stage.history) {
    match(
        change,
        [&](const steps::Split& split) {
          if (is_free(split.loop.loop)) append(names, std::vector{split.outer, split.inner});
        },
        [&](const steps::Fuse& fuse) {
          if (std::ranges::all_of(fuse.loops, is_free)) names.push_back(fuse.fused);
        });
  }
  return names;
}

/// Reads the results of `stage`. A copy of a tuple is its reduction over no axes.
Definition copy_of(const ScheduledStage& stage) {
  const std::vector<Var> axes = stage.stage.axes();
  if (stage.other_results.empty()) return Map{axes, load(stage.stage.tensor, as_indices(axes))};
  const Reducer& reducer = stage.stage.as<Reduce>()->reducer;
  Reducer::Tuple values(reducer.identities.begin(), reducer.identities.end());
  for (const auto& result : stage.results())
    values[result.member] = load(result.tensor, as_indices(axes));
  return Reduce{axes, {}, reducer, values};
}

void redefine(ScheduledStage& stage, Stage definition) {
  ScheduledStage fresh = unscheduled(std::move(definition), stage.name);
  fresh.other_results = std::move(stage.other_results);
  stage = std::move(fresh);
}

void check_not_step_loop(const ScheduledStage& stage, const std::string& loop) {
  if (!contains(step_loops(stage), loop)) return;
  refuse("each step along {} needs the one before it; that loop can only be split and unrolled",
         loop);
}

std::vector<std::string> names_of(const auto& items) {
  return map_each(items, [](const auto& item) { return item.name; });
}

std::vector<std::string> reduced_names(std::vector<Loop> loops) {
  std::erase_if(loops, [](const Loop& loop) { return !loop.is_reduced; });
  return names_of(loops);
}

void check_factor(int64_t factor) {
  if (factor < 1 || factor > steps::Split::kLargestFactor) {
    refuse("the factor must lie between 1 and {}", steps::Split::kLargestFactor);
  }
}

/// Every name that a loop of `stage` has had.
std::vector<std::string> used_loop_names(const ScheduledStage& stage) {
  std::vector<std::string> names = stage.axis_names;
  if (stage.partition) names.push_back(stage.partition->owner);
  for (const auto& change : stage.history) {
    match(
        change,
        [&](const steps::Split& split) { append(names, std::vector{split.outer, split.inner}); },
        [&](const steps::Fuse& fuse) { names.push_back(fuse.fused); });
  }
  return names;
}

}  // namespace

class StepApplier {
 public:
  explicit StepApplier(Schedule& schedule)
      : schedule_(schedule), step_(static_cast<int>(schedule.steps_.size()) - 1) {}

  /// The loop is still plain, and the new names are free.
  void operator()(const steps::Split& split) {
    ScheduledStage& stage = computed(split.loop.stage);
    const size_t position = plain_loop(stage, split.loop.loop);
    check_factor(split.factor);
    check_new_loop(stage, split.outer);
    check_new_loop(stage, split.inner);
    if (split.outer == split.inner) refuse("the two new loops need different names");
    const bool is_reduced = stage.loops[position].is_reduced;
    stage.loops[position] = {split.inner, is_reduced, LoopKind::Serial, step_};
    stage.loops.insert(stage.loops.begin() + static_cast<ptrdiff_t>(position),
                       {split.outer, is_reduced, LoopKind::Serial, step_});
    stage.history.emplace_back(split);
  }

  /// The loops are plain, follow each other, and are all reduced or all not.
  void operator()(const steps::Fuse& fuse) {
    ScheduledStage& stage = computed(fuse.stage);
    if (fuse.loops.size() < 2) refuse("name at least two loops to fuse");
    for (const std::string& loop : fuse.loops) check_not_step_loop(stage, loop);
    const size_t first = plain_loop(stage, fuse.loops.front());
    const bool is_reduced = stage.loops[first].is_reduced;
    for (size_t i = 1; i < fuse.loops.size(); ++i) {
      if (plain_loop(stage, fuse.loops[i]) != first + i) {
        refuse("{} does not lie directly inside {}; the order is {}, so reorder first",
               fuse.loops[i], fuse.loops[i - 1], join(names_of(stage.loops)));
      }
      if (stage.loops[first + i].is_reduced != is_reduced) {
        refuse("only one of {} and {} is a reduction loop; fuse each kind on its own",
               fuse.loops.front(), fuse.loops[i]);
      }
    }
    check_new_loop(stage, fuse.fused);
    const auto start = stage.loops.begin() + static_cast<ptrdiff_t>(first);
    *start = {fuse.fused, is_reduced, LoopKind::Serial, step_};
    stage.loops.erase(start + 1, start + std::ssize(fuse.loops));
    stage.history.emplace_back(fuse);
  }

  /// Any order is legal: elements are independent, and a reducer is associative and commutative.
  /// But where a scatter replaces elements, its updates keep their order, and only a scan's free
  /// axes may lie outside its steps.
  void operator()(const steps::Reorder& reorder) {
    ScheduledStage& stage = computed(reorder.stage);
    std::vector<size_t> places;
    for (const std::string& name : reorder.loops) {
      const size_t position = find_loop(stage, name);
      if (contains(places, position)) refuse("{} is listed twice", name);
      places.push_back(position);
    }
    const std::vector<Loop> moved = map_each(places, [&](size_t i) { return stage.loops[i]; });
    std::ranges::sort(places);
    std::vector<Loop> loops = stage.loops;
    for (size_t i = 0; i < places.size(); ++i) loops[places[i]] = moved[i];
    const auto* scatter = stage.stage.as<Scatter>();
    if (scatter != nullptr && !scatter->combine &&
        reduced_names(loops) != reduced_names(stage.loops)) {
      refuse("the last update of an element of {} wins, so keep the order {}", stage.name,
             join(reduced_names(stage.loops)));
    }
    const std::vector<std::string> steps = step_loops(stage);
    std::vector<std::string> order = names_of(loops);
    std::erase_if(order, [&](const std::string& name) { return !contains(steps, name); });
    if (order != steps)
      refuse("each step of {} needs the one before it, so keep the order {}", stage.name,
             join(steps));
    for (size_t i = 0; stage.step_loop() && loops[i].name != stage.step_loop(); ++i) {
      if (contains(steps, loops[i].name) || contains(free_loops(stage), loops[i].name)) continue;
      refuse("a step of {} mixes the elements along {}, so keep that loop inside {}", stage.name,
             loops[i].name, *stage.step_loop());
    }
    stage.loops = std::move(loops);
  }

  /// The lanes of a scatter write different elements.
  void operator()(const steps::Vectorize& step) {
    const ScheduledStage& stage = computed(step.loop.stage);
    if (stage.stage.as<Sort>() != nullptr) {
      refuse("{} sorts one row at a time; run its rows in parallel instead", stage.name);
    }
    if (stage.stage.as<Scatter>() != nullptr &&
        stage.loops[find_loop(stage, step.loop.loop)].is_reduced) {
      refuse(
          "the updates along {} may hit the same element; vectorize one of the tensor's own axes",
          step.loop.loop);
    }
    set_kind(step.loop, LoopKind::Vectorized);
  }

  void operator()(const steps::Unroll& step) { set_kind(step.loop, LoopKind::Unrolled); }

  /// Each iteration writes elements of its own.
  void operator()(const steps::Parallel& step) {
    const ScheduledStage& stage = computed(step.loop.stage);
    if (stage.loops[find_loop(stage, step.loop.loop)].is_reduced) {
      refuse(
          "the iterations of the reduction loop {} update the same elements; run another loop in "
          "parallel, or make one with rfactor",
          step.loop.loop);
    }
    set_kind(step.loop, LoopKind::Parallel);
  }

  /// The stage is an intermediate, and the loop belongs to a later stage.
  void operator()(const steps::ComputeAt& step) {
    ScheduledStage& stage = intermediate(step.stage);
    const ScheduledStage& host = computed(step.loop.stage);
    find_loop(host, step.loop.loop);
    if (stage.stage.as<Scan>() == nullptr) check_piecewise(stage);
    if (&host <= &stage) {
      refuse("{} does not read {}; name a loop of a stage that does", host.name, stage.name);
    }
    stage.attachment = {step.loop, step_};
  }

  /// The stage is an intermediate. `plan_nests` checks that its region slides.
  void operator()(const steps::StoreAt& step) {
    ScheduledStage& stage = intermediate(step.stage);
    if (step.loop) find_loop(computed(step.loop->stage), step.loop->loop);
    stage.storage_scope = {step.loop, step_};
  }

  /// The loop is a reduced axis of a stage that no step has given loops.
  void operator()(const steps::RFactor& step) {
    ScheduledStage& stage = computed(step.loop.stage);
    const size_t position = find_loop(stage, step.loop.loop);
    if (!stage.loops[position].is_reduced) {
      refuse("{} is no reduction loop; split it, and run the outer loop in parallel",
             step.loop.loop);
    }
    const auto* scatter = stage.stage.as<Scatter>();
    if (stage.stage.as<Reduce>() == nullptr && (scatter == nullptr || !scatter->combine)) {
      refuse("{} is {}{}; run one of the tensor's own axes in parallel", stage.name,
             stage.stage.describe_kind(), scatter != nullptr ? " whose last update wins" : "");
    }
    check_factor(step.factor);
    check_untouched(stage, "rfactor");
    const auto axis =
        std::ranges::find(stage.axis_names, step.loop.loop) - stage.axis_names.begin();
    replace(stage, factor_reduction(stage.stage, axis - stage.stage.tensor.rank(), step.factor,
                                    step.partial));
  }

  /// The stage is an intermediate map that no step has given loops.
  void operator()(const steps::Inline& step) {
    const ScheduledStage& stage = intermediate(step.stage);
    if (stage.stage.as<Reduce>() != nullptr) {
      refuse("{} is a reduction; use compute_at to put it inside its reader", stage.name);
    }
    check_piecewise(stage);
    check_untouched(stage, "inline");
    std::vector<std::pair<Stage*, Stage>> changes;
    for (ScheduledStage& reader : schedule_.stages_) {
      if (!contains(reader.stage.operands(), stage.stage.tensor)) continue;
      changes.emplace_back(&reader.stage, reader.stage.with_inlined(stage.stage));
    }
    for (auto& [reader, changed] : changes) *reader = std::move(changed);
    schedule_.stages_.erase(place_of(stage));
  }

  /// The reader reads the tensor.
  void operator()(const steps::CacheRead& step) {
    const Stage source = any_stage(step.tensor).stage;
    ScheduledStage& reader = computed(step.reader);
    check_new_stage(step.copy);
    if (&any_stage(step.tensor) >= &reader && source.as<Scan>() != nullptr) {
      refuse("{} is still being computed when {} reads it; read it in place", step.tensor,
             reader.name);
    }
    if (!contains(reader.stage.operands(), source.tensor)) {
      const auto name_of = [&](const Buffer& tensor) { return schedule_.stage(tensor).name; };
      refuse("{} does not read {}; it reads {}", reader.name, step.tensor,
             join(map_each(reader.stage.operands(), name_of)));
    }
    const Buffer copy(step.copy, source.tensor.type(), source.tensor.shape());
    const std::vector<Var> axes = source.is_computed() ? source.axes() : make_axes(copy.shape());
    reader.stage = reader.stage.with_loads([&](const Load& read) {
      return read.buffer == source.tensor ? std::optional(load(copy, read.indices)) : std::nullopt;
    });
    const Map definition{axes, load(source.tensor, as_indices(axes))};
    schedule_.stages_.insert(place_of(reader),
                             unscheduled({copy, definition, source.layout}, step.copy));
  }

  /// No step has given the stage loops.
  void operator()(const steps::CacheWrite& step) {
    ScheduledStage& stage = computed(step.stage);
    check_new_stage(step.local);
    if (stage.step_loop()) refuse("{} is a scan, which reads what it wrote; leave it", stage.name);
    check_untouched(stage, "cache_write");
    ScheduledStage local = unscheduled(stage.stage, step.local);
    const Shape shape = stage.stage.tensor.shape();
    local.stage.tensor = Buffer(step.local, stage.stage.tensor.type(), shape);
    for (const auto& [name, tensor, layout, member] : stage.other_results) {
      const std::string own = fmt::format("{}_{}", step.local, member);
      local.other_results.push_back({own, Buffer(own, tensor.type(), shape), layout, member});
    }
    redefine(stage, {stage.stage.tensor, copy_of(local), stage.stage.layout});
    schedule_.stages_.insert(place_of(stage), std::move(local));
  }

  /// Nothing outside the kernel sees the tensor.
  void operator()(const steps::SetLayout& step) {
    ScheduledStage& scheduled = any_stage(step.tensor);
    Stage& stage = scheduled.stage;
    if (stage.as<Input>() != nullptr || schedule_.is_output(scheduled)) {
      refuse("the caller fixes the layout of {}; make a copy with {} and lay that out", step.tensor,
             stage.is_computed() ? "cache_write" : "cache_read");
    }
    const Layout layout(step.parts);
    const auto is_outer = [](const Layout::Part& part) { return part.role != Layout::Role::Inner; };
    if (std::ranges::count_if(step.parts, is_outer) != stage.tensor.rank()) {
      refuse("{} has rank {}; list each of its axes", step.tensor, stage.tensor.rank());
    }
    for (const Layout::Part& part : step.parts) {
      if (part.block > kLargestBlock) refuse("a block may hold at most {} elements", kLargestBlock);
    }
    stage.layout = layout;
    for (ScheduledStage::Result& result : scheduled.other_results) result.layout = layout;
  }

  void operator()(const steps::Prefetch& step) {
    any_stage(step.tensor);
    ScheduledStage& host = computed(step.loop.stage);
    find_loop(host, step.loop.loop);
    host.prefetches.push_back({step.tensor, step.loop.loop, step_});
  }

  /// Only the threads of a block can combine their accumulators. `plan_nests` checks the rest.
  void operator()(const steps::Bind& step) {
    const ScheduledStage& stage = computed(step.loop.stage);
    const bool is_threads = step.to == steps::Bind::To::Threads;
    if (stage.loops[find_loop(stage, step.loop.loop)].is_reduced &&
        (!is_threads || stage.stage.as<Reduce>() == nullptr)) {
      refuse("the iterations of {} update the same elements; bind another loop{}", step.loop.loop,
             is_threads ? "" : ", or make one with rfactor");
    }
    set_kind(step.loop, is_threads ? LoopKind::Threads : LoopKind::Blocks);
  }

  /// The stage is a contraction of two operands, and at most its loops' order has changed.
  void operator()(const steps::AsMatrix& step) {
    ScheduledStage& stage = computed(step.stage);
    const Contraction contraction = analyze_contraction(stage.stage);
    if (!contraction.is_matrix_product()) {
      refuse(
          "{} is not a reduction of two operands that each have an axis of their own; bind its "
          "loops as they are",
          stage.name);
    }
    if (step.depth > 1 && !contraction.multiplies_operands()) {
      refuse("zeros would change {}, which is no sum of products; give the depth 1", stage.name);
    }
    for (const int64_t factor : {step.rows, step.columns, step.depth}) check_factor(factor);
    ScheduledStage in_order = stage;
    const auto place = [&](const Loop& loop) {
      return std::ranges::find(stage.axis_names, loop.name) - stage.axis_names.begin();
    };
    std::ranges::sort(in_order.loops, {}, place);
    check_untouched(in_order, "as_matrix");

    std::vector<Var> depth;
    for (const Loop& loop : stage.loops) {
      if (loop.is_reduced)
        depth.push_back(stage.stage.reduced_axes()[place(loop) - stage.stage.tensor.rank()]);
    }
    replace(stage, as_matrices(stage.stage, contraction, depth, step));
  }

  /// The stage is an intermediate map. `plan_nests` checks where it stands.
  void operator()(const steps::DoubleBuffer& step) {
    ScheduledStage& stage = intermediate(step.stage);
    if (stage.stage.as<Map>() == nullptr) {
      refuse("{} is {}, and only a map is fetched ahead; cache_read makes one", stage.name,
             stage.stage.describe_kind());
    }
    const int64_t most = step.is_async ? steps::DoubleBuffer::kMostBuffers : 2;
    if (step.buffers < 2 || step.buffers > most) refuse("give it from 2 to {} buffers", most);
    stage.doubling = {step.is_async, step.buffers, step_};
  }

  /// The stage is an intermediate. `plan_nests` checks its storage.
  void operator()(const steps::Swizzle& step) { intermediate(step.stage).swizzle_step = step_; }

  /// The stage is a scatter that no step has given loops.
  void operator()(const steps::Partition& step) {
    ScheduledStage& stage = computed(step.stage);
    if (stage.stage.as<Scatter>() == nullptr) {
      refuse("{} is {}, and only a scatter is partitioned; split one of its loops", stage.name,
             stage.stage.describe_kind());
    }
    check_factor(step.parts);
    check_untouched(stage, "partition");
    check_new_loop(stage, step.owner);
    stage.loops.insert(stage.loops.begin(), {step.owner, false, LoopKind::Serial, step_});
    stage.partition = step;
  }

  /// The loop is one of a reduction. `plan_nests` checks that the tile fits the instruction.
  void operator()(const steps::Tensorize& step) {
    ScheduledStage& stage = computed(step.loop.stage);
    const auto name_of = [](const auto& row) { return std::string(row.name); };
    std::vector<std::string> known = map_each(instruction_table(), name_of);
    append(known, map_each(tile_table(), name_of));
    if (!step.instruction.empty() && !contains(known, step.instruction)) {
      refuse("there is no instruction {}{} (the instructions are {})", quote(step.instruction),
             suggest(step.instruction, known), join(known));
    }
    if (stage.stage.as<Reduce>() == nullptr ||
        !stage.loops[find_loop(stage, step.loop.loop)].is_reduced) {
      refuse("{} is no loop of a sum; name the innermost reduction loop of a product",
             step.loop.loop);
    }
    set_kind(step.loop, LoopKind::Tensorized);
    stage.instruction = step.instruction;
  }

 private:
  std::vector<ScheduledStage>::iterator place_of(const ScheduledStage& stage) {
    return schedule_.stages_.begin() + (&stage - schedule_.stages_.data());
  }

  /// The last of `stages` is the new definition of `stage`, and the others are new.
  void replace(ScheduledStage& stage, std::vector<Stage> stages) {
    Stage last = std::move(stages.back());
    stages.pop_back();
    for (const Stage& added : stages) check_new_stage(added.name());
    std::vector<ScheduledStage> added;
    for (const Stage& each : stages) {
      // The parts of several results share their loops, as the results do.
      if (!stage.other_results.empty() && tuple_member(each) > 0) {
        added.back().other_results.push_back(
            {each.name(), each.tensor, each.layout, tuple_member(each)});
      } else {
        added.push_back(unscheduled(each, each.name()));
      }
    }
    redefine(stage, std::move(last));
    schedule_.stages_.insert(place_of(stage), added.begin(), added.end());
  }

  ScheduledStage& any_stage(const std::string& name) {
    if (const ScheduledStage* found = schedule_.find(name)) return *place_of(*found);
    for (const ScheduledStage& stage : schedule_.stages_) {
      if (!contains(names_of(stage.other_results), name)) continue;
      refuse("{} is computed in the loops of {}; name that stage", name, stage.name);
    }
    const std::vector<std::string> known = names_of(schedule_.stages_);
    refuse("there is no stage {}{} (the stages are {})", quote(name), suggest(name, known),
           join(known));
  }

  ScheduledStage& computed(const std::string& name) {
    ScheduledStage& stage = any_stage(name);
    if (!stage.stage.is_computed()) {
      refuse("{} is given, not computed, so it has no loops; cache_read makes a copy that has",
             name);
    }
    return stage;
  }

  ScheduledStage& intermediate(const std::string& name) {
    ScheduledStage& stage = computed(name);
    if (schedule_.is_output(stage)) {
      refuse("{} is an output and must be written whole; cache_write gives a stage that can move",
             name);
    }
    return stage;
  }

  static size_t find_loop(const ScheduledStage& stage, const std::string& name) {
    const auto found = std::ranges::find(stage.loops, name, &Loop::name);
    if (found != stage.loops.end()) return found - stage.loops.begin();
    const std::vector<std::string> known = names_of(stage.loops);
    refuse("{} has no loop {}{} (its loops are {})", stage.name, quote(name), suggest(name, known),
           known.empty() ? "none" : join(known));
  }

  /// The first step that depends on the loop staying as it is, if there is one.
  [[nodiscard]] std::optional<int> claim_on(const ScheduledStage& stage, const Loop& loop) const {
    if (loop.kind != LoopKind::Serial) return loop.step;
    for (const ScheduledStage::Hint& hint : stage.prefetches) {
      if (hint.loop == loop.name) return hint.step;
    }
    for (const ScheduledStage& other : schedule_.stages_) {
      if (other.attachment && other.attachment->loop == LoopName{stage.name, loop.name}) {
        return other.attachment->step;
      }
      if (other.storage_scope && other.storage_scope->loop == LoopName{stage.name, loop.name})
        return other.storage_scope->step;
    }
    return std::nullopt;
  }

  [[nodiscard]] size_t plain_loop(const ScheduledStage& stage, const std::string& name) const {
    const size_t position = find_loop(stage, name);
    if (const auto claim = claim_on(stage, stage.loops[position])) {
      refuse("{} already uses {}; split and fuse loops before other steps name them",
             to_string(schedule_.steps_[*claim]), name);
    }
    return position;
  }

  void check_untouched(const ScheduledStage& stage, std::string_view verb) const {
    const bool has_claims = std::ranges::any_of(
        stage.loops, [&](const Loop& loop) { return claim_on(stage, loop).has_value(); });
    if (has_claims || stage.attachment || stage.storage_scope || stage.doubling ||
        stage.swizzle_step ||
        names_of(stage.loops) != names_of(unscheduled(stage.stage, "").loops)) {
      refuse("earlier steps have scheduled the loops of {}; {} must come before them", stage.name,
             verb);
    }
  }

  static void check_piecewise(const ScheduledStage& stage) {
    if (stage.stage.is_piecewise()) return;
    refuse("{} is {}, and no part of it can be computed alone; leave it whole", stage.name,
           stage.stage.describe_kind());
  }

  static void check_new_loop(const ScheduledStage& stage, const std::string& name) {
    if (!is_identifier(name) || contains(used_loop_names(stage), name)) {
      refuse("{} cannot name a new loop of {}; choose an identifier that it has not used",
             quote(name), stage.name);
    }
  }

  void check_new_stage(const std::string& name) const {
    if (!is_identifier(name) || schedule_.find(name) != nullptr) {
      refuse("{} cannot name a new stage; choose an identifier that is not in use", quote(name));
    }
  }

  void set_kind(const LoopName& name, LoopKind kind) {
    ScheduledStage& stage = computed(name.stage);
    Loop& loop = stage.loops[find_loop(stage, name.loop)];
    if (kind != LoopKind::Unrolled) check_not_step_loop(stage, name.loop);
    if (loop.kind != LoopKind::Serial) {
      refuse("it conflicts with {}; split the loop and give each part one of the two",
             to_string(schedule_.steps_[loop.step]));
    }
    loop.kind = kind;
    loop.step = step_;
  }

  Schedule& schedule_;
  int step_;
};

void apply_step(Schedule& schedule, const Step& step) { std::visit(StepApplier(schedule), step); }

}  // namespace tilewright
