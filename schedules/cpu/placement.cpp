#include "schedules/cpu/placement.h"

#include <algorithm>

#include "ir/growth.h"
#include "schedules/common/ranking.h"
#include "schedules/cpu/blocking.h"
#include "schedules/cpu/joinable_axes.h"
#include "schedules/nest.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

constexpr size_t kPlacementsOffered = 4;
constexpr double kPieceCycles = 30;
/// Addresses in a rolling buffer take a division.
constexpr double kRollingOverhead = 1.1;
/// While a core reads this much from main memory, it also gets on with the stores that follow. A
/// larger piece makes reading and writing take turns.
constexpr double kOverlappedBytes = 2048;

/// A stage may be computed again and again as a size grows only while that stays below this share
/// of the kernel's own work, as packing an operand for each task does.
constexpr double kMostRepeatedShare = 0.25;
/// Pieces overlap by about the same share at every size. Beyond this factor, repetition grows.
constexpr double kSteadyOverlap = 4;
/// A piece this many times the second-level cache goes through main memory.
constexpr double kSharedCacheInL2s = 8;

/// The operations of `stage` for each point of its loops. Moving an element counts as one.
double cost_of(const Stage& stage) {
  return static_cast<double>(std::max<int64_t>(operation_count(stage), 1));
}

Shape joined_shape(Shape shape, const std::vector<AxisGroup>& groups) {
  for (const auto& [first, last] : groups) {
    for (size_t axis = first; axis < last; ++axis) shape[last] *= std::exchange(shape[axis], 1);
  }
  return shape;
}

class Placer {
 public:
  Placer(const Schedule& schedule, const ScheduledStage& stage, const Target& target)
      : schedule_(schedule),
        stage_(stage),
        target_(target),
        groups_(joinable_axes(schedule, stage)) {}

  std::vector<Placement> rank() {
    Placement whole{std::nullopt, groups_, joined_shape(stage_.stage.tensor.shape(), groups_)};
    if (schedule_.is_output(stage_)) return {whole};

    find_readers();
    std::vector<Placement> options{outermost(std::move(whole))};
    // A sort's keys and a scatter's first values are read in loops that no step can name.
    const auto needs_all = [&](const Nest* reader) {
      return reader->stage->has_own_loops() &&
             contains(map_each(loads_in(reader->values.front()), std::mem_fn(&Load::buffer)),
                      stage_.stage.tensor);
    };
    if (std::ranges::any_of(readers_, needs_all)) return options;
    for (const Nest& nest : nests_) add_loops_of(nest, options);
    return cheapest(options, kPlacementsOffered);
  }

  Placement at(const LoopName& loop) {
    find_readers();
    Placement placement = piece_at(var_of(loop));
    placement.loop = loop;
    placement.may_be_parallel = false;
    return placement;
  }

 private:
  void find_readers() {
    nests_ = plan_nests(schedule_);
    for (const Nest& nest : nests_) {
      if (!nest.reads_of(stage_).empty()) readers_.push_back(&nest);
    }
  }

  [[nodiscard]] const Nest& nest_of(const LoopName& loop) const {
    return *std::ranges::find(nests_, schedule_.find(loop.stage), &Nest::stage);
  }
  [[nodiscard]] const Var& var_of(const LoopName& loop) const {
    return nest_of(loop).var(loop.loop);
  }

  /// All at once, or one step at a time if the stage is part of a scan.
  Placement outermost(Placement placement) {
    const double elements = count_at(placement.region);
    if (const std::optional<LoopName> steps = schedule_.step_loop_around(stage_)) {
      step_ = var_of(*steps);
      placement = piece_at(*step_);
      placement.loop = steps;
      placement.may_be_parallel =
          std::ranges::count(nest_of(*steps).loops, LoopKind::Parallel, &For::kind) == 0;
    }
    const double alone = piece_cycles(placement);
    // What one thread writes, another may read, and that goes through the shared cache.
    const double shared =
        (alone + bytes_of(placement) / target_.core.l2_fill_rate) / target_.threads +
        target_.core.launch_cycles;
    placement.cycles = std::min(alone, shared);
    if (step_) placement.cycles *= elements / count_at(placement.region);
    return placement;
  }

  void add_loops_of(const Nest& host, std::vector<Placement>& options) const {
    Shape trips;
    double pieces = 1;
    double threads = 1;
    bool is_in_step = !step_;
    const auto enter = [&](const For& loop) {
      is_in_step |= loop.var == step_;
      trips.push_back(loop.var.extent());
      pieces = count_at(trips);
      if (loop.kind != LoopKind::Parallel) return;
      threads = std::min<double>(count_at({trips.back()}), target_.threads);
    };
    std::ranges::for_each(host.enclosing, enter);
    for (size_t i = 0; i < first_accumulating_loop(*host.stage); ++i) {
      const For& loop = host.loops[i];
      const auto is_inside = [&](const Nest* reader) {
        return reader->loops_inside(loop.var).has_value();
      };
      if (is_tile_loop(loop.kind) || readers_.empty() || !std::ranges::all_of(readers_, is_inside))
        return;
      enter(loop);
      if (loop.var.extent() == 1 || !is_in_step || loop.var == step_) continue;
      Placement option = piece_at(loop.var);
      if (repeats_too_much(trips, option.region)) continue;
      option.loop = {host.stage->name, host.stage->loops[i].name};
      option.may_be_parallel = false;
      option.cycles = pieces * piece_cycles(option) / threads;
      options.push_back(option);

      std::vector<Storage::Dimension> region = region_read(stage_, readers_, loop.var);
      if (loop.kind != LoopKind::Serial || is_contraction_operand() ||
          !make_rolling(region, loop.var))
        continue;
      const double warm_up = option.cycles / count_at({loop.var.extent()});
      option.groups = separate_axes();
      option.region = region_shape(region);
      const auto& rolled =
          *std::ranges::find_if(region, [](const auto& each) { return each.advance > 0; });
      // Vectors cannot wrap round.
      if (std::cmp_equal(rolled.last,
                         stage_.stage.layout.parts(stage_.stage.tensor.rank()).back().axis))
        continue;
      option.region[rolled.last] = rolled.advance;
      option.rolling = {stage_.name, loop_outside(host, i)};
      option.cycles = warm_up + kRollingOverhead * pieces * piece_cycles(option) / threads;
      options.push_back(option);
    }
  }

  /// Whether computing `region` in each iteration of `loops` would, at some value of the symbolic
  /// sizes, be much more work than the definition has. The estimates say nothing about that.
  [[nodiscard]] bool repeats_too_much(Shape loops, const Shape& region) const {
    append(loops, region);
    const Stage& stage = stage_.stage;
    const auto repetitions = [&](const SizeValues& sizes) {
      return count_at(loops, sizes) / count_at(stage.tensor.shape(), sizes);
    };
    const auto work_of = [](const Stage& each, const SizeValues& sizes) {
      return each.is_computed() ? cost_of(each) * count_at(loop_extents(each), sizes) : 0;
    };
    const ScheduledStage* anchor = find_anchor(schedule_, stage_);  // It goes where the stage does.
    if (anchor == &stage_) anchor = nullptr;
    const std::vector<SizeValues> extremes = extreme_sizes(schedule_.sizes());
    double fewest = repetitions({});
    for (const SizeValues& sizes : extremes) fewest = std::min(fewest, repetitions(sizes));
    return std::ranges::any_of(extremes, [&](const SizeValues& sizes) {
      if (repetitions(sizes) <= kSteadyOverlap * std::max(fewest, 1.0)) return false;
      double own = 0;
      for (const ScheduledStage& each : schedule_.stages()) own += work_of(each.stage, sizes);
      const double repeated =
          work_of(stage, sizes) + (anchor != nullptr ? work_of(anchor->stage, sizes) : 0);
      return repetitions(sizes) * repeated > kMostRepeatedShare * own;
    });
  }

  /// The innermost loops of a contraction have no time to spare for wrapping addresses.
  [[nodiscard]] bool is_contraction_operand() const {
    return std::ranges::any_of(
        readers_, [](const Nest* reader) { return is_contraction(reader->stage->stage); });
  }

  static std::optional<LoopName> loop_outside(const Nest& host, size_t position) {
    const ScheduledStage& stage = *host.stage;
    if (position > 0) return LoopName{stage.name, stage.loops[position - 1].name};
    return stage.attachment ? std::optional(stage.attachment->loop) : std::nullopt;
  }

  [[nodiscard]] std::vector<AxisGroup> separate_axes() const {
    std::vector<AxisGroup> groups(stage_.stage.tensor.rank());
    for (size_t axis = 0; axis < groups.size(); ++axis) groups[axis] = {axis, axis};
    return groups;
  }

  /// Axes are joined only if the piece is then one run, and no larger.
  [[nodiscard]] Placement piece_at(const Var& site) const {
    Placement apart{std::nullopt, separate_axes(),
                    region_shape(region_read(stage_, readers_, site))};
    if (apart.groups == groups_) return apart;

    ScheduledStage fused = stage_;
    for (const auto& [first, last] : groups_) {
      const auto names = std::span(stage_.axis_names).subspan(first, last - first + 1);
      if (last > first) fused.history.emplace_back(steps::Fuse{"", {names.begin(), names.end()}});
    }
    const auto region = region_read(fused, readers_, site);
    const bool has_gaps = std::ranges::any_of(region, [](const Storage::Dimension& dimension) {
      return dimension.last > dimension.first && dimension.span.levels.size() > 1;
    });
    const Placement joined{std::nullopt, groups_, region_shape(region)};
    return has_gaps || count_at(joined.region) > count_at(apart.region) ? apart : joined;
  }

  [[nodiscard]] double bytes_of(const Placement& placement) const {
    return count_at(placement.region) * byte_size(stage_.stage.tensor.type());
  }

  /// Computing one piece, and reading it back.
  [[nodiscard]] double piece_cycles(const Placement& placement) const {
    const Workload work =
        describe_workload(schedule_, stage_, placement.groups, placement.region, target_);
    // What it reads of other intermediates must be there all at once, too.
    const auto extents =
        map_each(work.axes, [](const Workload::Axis& axis) { return axis.extent; });
    double bytes = bytes_of(placement);
    for (const Workload::Access& access : work.accesses) {
      if (access.source == Workload::Source::Computed)
        bytes = std::max(bytes, footprint(work, access, extents));
    }
    double cycles = rank_register_tiles(work, target_, 1).front().cycles + kPieceCycles;
    if (2 * bytes > static_cast<double>(target_.core.l1_bytes))
      cycles += 2 * bytes / target_.core.l1_fill_rate;
    if (2 * bytes > static_cast<double>(target_.core.l2_bytes))
      cycles += 2 * bytes / target_.core.l2_fill_rate;
    if (bytes > kSharedCacheInL2s * static_cast<double>(target_.core.l2_bytes))
      cycles += 2 * bytes / target_.core.memory_rate;
    return cycles + waiting_cycles(work, extents);
  }

  /// What a map that feeds other maps loses by streaming its input apart from their output.
  [[nodiscard]] double waiting_cycles(const Workload& work,
                                      const std::vector<int64_t>& extents) const {
    const auto reduces = [](const ScheduledStage* reader) {
      return reader->stage.as<Map>() == nullptr;
    };
    if (work.has_reduction ||
        std::ranges::any_of(schedule_.readers_of(stage_.stage.tensor), reduces))
      return 0;
    double bytes = 0;
    for (const Workload::Access& access : work.accesses) {
      const bool is_far = access.source == Workload::Source::Input &&
                          access.tensor.bytes().value() > target_.core.l2_bytes * target_.threads;
      if (is_far) bytes = std::max(bytes, footprint(work, access, extents));
    }
    return bytes > kOverlappedBytes ? bytes / target_.core.memory_rate : 0;
  }

  const Schedule& schedule_;
  const ScheduledStage& stage_;
  const Target& target_;
  std::vector<AxisGroup> groups_;
  std::vector<Nest> nests_;
  std::vector<const Nest*> readers_;
  std::optional<Var> step_;  // Of the scan that the stage is part of.
};

}  // namespace

std::vector<Placement> rank_placements(const Schedule& schedule, const ScheduledStage& stage,
                                       const Target& target) {
  return Placer(schedule, stage, target).rank();
}

Placement placement_at(const Schedule& schedule, const ScheduledStage& stage, const LoopName& loop,
                       const Target& target) {
  return Placer(schedule, stage, target).at(loop);
}

}  // namespace tilewright
