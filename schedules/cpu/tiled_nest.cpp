#include "schedules/cpu/tiled_nest.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "schedules/common/stage_loops.h"
#include "schedules/cpu/blocking.h"
#include "schedules/cpu/packing.h"
#include "schedules/prefetch.h"

namespace tilewright {
namespace {

using Access = Workload::Access;
using Names = StageLoops::Names;
using Source = Workload::Source;

/// A reduced axis up to this long is a window, and worth unrolling whole.
constexpr int64_t kLongestWindow = 7;
/// How far ahead weights are fetched that only one row reads.
constexpr double kStreamedBytes = 8192;

/// The loops of a register tile, any of which may be missing.
struct TileLoops {
  Names groups;
  Names rows;
  Names vectors;
  Names lanes;
};

class NestBuilder {
 public:
  NestBuilder(Schedule& schedule, const std::string& root, const Placement& placement,
              const Target& target, Choices& choices)
      : schedule_(schedule),
        root_(root),
        placement_(placement),
        target_(target),
        choices_(choices),
        work_(describe_workload(schedule, *schedule.find(root), placement.groups, placement.region,
                                target)),
        tile_(choose("tile", rank_register_tiles(work_, target,
                                                 placement.may_be_parallel ? target.threads : 1))),
        panel_(find_panel()),
        pass_length_(choose("pass", pass_lengths())),
        blocking_(choose("blocking", rank_blockings(work_, tile_, passes(),
                                                    placement.may_be_parallel, target))) {}

  Names run() {
    std::optional<std::string> anchor;
    if (const ScheduledStage* found = find_anchor(schedule_, *schedule_.find(root_))) {
      anchor = found->name;
      if (const ScheduledStage* sums = find_block_sums(schedule_, *found)) block_sums_ = sums->name;
    }
    if (anchor == root_) {
      anchor = fresh_stage_name(schedule_, root_ + "_tile");
      schedule_.apply(steps::CacheWrite{root_, *anchor});
    }
    if (placement_.loop) schedule_.apply(steps::ComputeAt{root_, *placement_.loop});
    if (placement_.rolling) schedule_.apply(*placement_.rolling);
    build_root();
    prefetch_narrow_constants();
    if (anchor) build_anchor(*anchor);
    prefetch_lookups(anchor);
    if (!anchor) return {};
    pack_operands(schedule_, work_, tile_, {root_, *anchor, block_sums_.value_or(*anchor)},
                  choices_);
    prefetch_panel();
    return block_sums_ ? Names{*anchor, *block_sums_} : Names{*anchor};
  }

 private:
  template <typename Option>
  Option choose(const std::string& knob, const std::vector<Option>& ranked) {
    return choices_.pick(root_ + "." + knob, ranked);
  }

  [[nodiscard]] bool has_spatial_vectors() const {
    return tile_.vector_axis && !work_.axes[*tile_.vector_axis].is_reduced;
  }

  /// The operand of a contraction whose vectors all the rows share, such as the weights.
  [[nodiscard]] const Access* find_panel() const {
    if (!work_.is_contraction || !has_spatial_vectors() || !tile_.row_axis) return nullptr;
    const auto found = std::ranges::find_if(work_.accesses, [&](const Access& access) {
      return access.is_hot && access.frequency == 1 &&
             access.uses(work_.axes[*tile_.vector_axis]) &&
             !access.uses(work_.axes[*tile_.row_axis]);
    });
    return found != work_.accesses.end() ? &*found : nullptr;
  }

  /// Steps along the outer reduced axis in one pass; 0 for all of them.
  [[nodiscard]] std::vector<int64_t> pass_lengths() const {
    const std::optional<size_t> axis = outer_reduced_axis(work_);
    if (panel_ == nullptr || !axis || tile_.matrices || work_.axes.front().is_sequential)
      return {0};
    const double bytes = footprint(work_, *panel_, tile_extents(work_, tile_));
    const int64_t extent = work_.axes[*axis].extent;
    const auto length_for = [&](int64_t room) {
      const auto parts = static_cast<int64_t>(std::ceil(bytes / static_cast<double>(room)));
      const int64_t length = round_up(ceil_div(extent, std::max<int64_t>(parts, 1)),
                                      reduction_block(work_, tile_, *axis));
      return length < std::min(extent, steps::Split::kLargestFactor) ? length : 0;
    };
    std::vector rooms{target_.core.l2_bytes / 4, target_.core.l2_bytes / 12,
                      target_.core.l1_bytes * 3 / 4};
    // Short passes fetch weights from main memory at an even pace.
    if (panel_->is_weights()) std::ranges::reverse(rooms);
    std::vector<int64_t> lengths;
    for (const int64_t room : rooms) add_once(lengths, length_for(room));
    add_once(lengths, int64_t{0});
    return lengths;
  }

  [[nodiscard]] int64_t passes() const {
    if (pass_length_ == 0) return 1;
    return ceil_div(work_.axes[*outer_reduced_axis(work_)].extent, pass_length_);
  }

  /// Splits the register tile off `loop`, if the tile extends along this axis.
  void split_tile(StageLoops& loops, size_t axis, std::string& loop, TileLoops& tile) const {
    if (axis == tile_.row_axis) tile.rows = {loops.split_off(loop, tile_.rows, "row")};
    if (tile_.matrices && axis == tile_.matrices->group_axis && tile_.matrices->groups > 1)
      tile.groups = {loops.split_off(loop, tile_.matrices->groups, "group")};
    if (axis != tile_.vector_axis) return;
    tile.lanes = {loops.split_off(loop, tile_.lanes, "lane")};
    if (tile_.vectors > 1) tile.vectors = {loops.split_off(loop, tile_.vectors, "vector")};
  }

  void mark_tile(const StageLoops& loops, const Names& unrolled, const Names& lanes) {
    for (const std::string& loop : unrolled) schedule_.apply(steps::Unroll{loops[loop]});
    for (const std::string& loop : lanes) schedule_.apply(steps::Vectorize{loops[loop]});
  }

  void build_root() {
    StageLoops loops(schedule_, root_);
    TileLoops tile;
    std::map<size_t, std::string> across_tasks;
    std::map<size_t, std::string> in_task;
    for (size_t axis = 0; axis < work_.spatial_axes(); ++axis) {
      std::string loop = loops.join_axes(work_.axes[axis].group);
      split_tile(loops, axis, loop, tile);
      const int64_t per_task = blocking_.tiles_per_task[axis];
      const bool is_whole = per_task * tile_.extent_along(axis) >= work_.axes[axis].extent;
      // A symbolic size may turn out larger than expected, and then makes more tasks.
      const bool is_sequential = work_.axes[axis].is_sequential;
      if (!is_sequential && (work_.axes[axis].is_symbolic || !is_whole)) {
        if (per_task > 1) in_task[axis] = loops.split_off(loop, per_task, "tile");
        across_tasks[axis] = loop;
      } else if (is_sequential || per_task > 1) {
        in_task[axis] = loop;
      }
    }
    const auto in_order = [](const std::vector<size_t>& order, const auto& loop_of) {
      Names names;
      for (const size_t axis : order) {
        if (loop_of.contains(axis)) names.push_back(loop_of.at(axis));
      }
      return names;
    };
    Names tasks = in_order(blocking_.task_order, across_tasks);
    const Names inner = in_order(blocking_.inner_order, in_task);
    // Copies that share work must be the innermost.
    if (tile_.row_axis && work_.axes[*tile_.row_axis].shared_instructions > 0)
      std::swap(tile.rows, tile.vectors);
    for (const size_t axis : work_.unrolled_axes)
      tile.vectors.push_back(loops.join_axes({axis, axis}));
    loops.move_inside(chain({tasks, inner, tile.groups, tile.rows, tile.vectors, tile.lanes}));
    if (blocking_.is_parallel && !tasks.empty()) {
      tasks = {loops.fuse(tasks, "task")};
      schedule_.apply(steps::Parallel{loops[tasks.front()]});
    }
    // A tile instruction leaves its rows in memory, where a loop can go through them.
    const bool has_serial_rows = tile_.matrices && !tile_.matrices->transposes;
    mark_tile(loops, has_serial_rows ? tile.vectors : chain({tile.rows, tile.vectors}), tile.lanes);

    // The last loop outside the register tile, and the last outside the rows of one panel.
    const std::vector<Loop>& all = schedule_.find(root_)->loops;
    const auto last_outside = [&](size_t inside) {
      return inside < all.size() ? std::optional(loops[all[all.size() - inside - 1].name])
                                 : std::nullopt;
    };
    const size_t tile_loops =
        tile.groups.size() + tile.rows.size() + tile.vectors.size() + tile.lanes.size();
    tile_site_ = last_outside(tile_loops);
    if (panel_ == nullptr) return;
    Names picking;
    for (const auto& [axis, loop] : in_task) {
      if (panel_->uses(work_.axes[axis])) picking.push_back(loop);
    }
    const auto rows =
        std::ranges::find_if(inner, [&](const auto& loop) { return !contains(picking, loop); });
    const auto vectors = in_task.find(*tile_.vector_axis);
    if (vectors != in_task.end() && std::find(rows, inner.end(), vectors->second) != inner.end())
      return;
    panel_site_ = last_outside(tile_loops + (inner.end() - rows));
  }

  /// The anchor's loops over the reduction.
  struct ReducedLoops {
    Names passes;
    Names serial;
    Names unrolled;
    Names tensorized;
    Names lanes;
  };

  /// They follow the operands through memory: the inside of a block comes last.
  ReducedLoops split_reduction(StageLoops& loops) {
    ReducedLoops result;
    Names in_blocks;
    int64_t last_extent = 0;  // Of the innermost serial loop; 0 if it is not known.
    int64_t last_block = 0;
    for (size_t axis = work_.spatial_axes(); axis < work_.axes.size() - (block_sums_ ? 1 : 0);
         ++axis) {
      const Workload::Axis& reduced = work_.axes[axis];
      if (reduced.extent == 1 && !reduced.is_symbolic && !block_sums_) continue;
      std::string loop = loops.join_axes(reduced.group);
      const int64_t block = reduction_block(work_, tile_, axis);
      last_extent = reduced.is_symbolic ? 0 : reduced.extent;
      if (axis == tile_.vector_axis) {
        result.lanes = {loops.split_off(loop, tile_.extent_along(axis), "lane")};
        last_extent = 0;
      } else if (tile_.matrices && axis == tile_.matrices->depth_axis) {
        result.tensorized = {loops.split_off(loop, block, "depth")};
      } else if (block > 1) {
        in_blocks.push_back(loops.split_off(loop, block, "in"));
        last_block = block;
      }
      if (pass_length_ > 0 && axis == outer_reduced_axis(work_)) {
        result.serial.push_back(loops.split_off(loop, pass_length_ / block, "step"));
        result.passes = {loop};
        last_extent = 0;
      } else {
        result.serial.push_back(loop);
      }
    }
    append(result.serial, in_blocks);
    unroll_reduction(loops, result, in_blocks.empty() ? last_extent : last_block);
    return result;
  }

  void unroll_reduction(StageLoops& loops, ReducedLoops& reduced, int64_t last_extent) {
    if (reduced.serial.empty() || !reduced.lanes.empty() || tile_.matrices || block_sums_) return;
    const bool is_contraction = work_.is_contraction;
    if (tile_.transposes_rows || (last_extent > 0 && last_extent <= kLongestWindow)) {
      // The taps of a window share elements, for which a contraction has no registers left.
      if (!tile_.transposes_rows && !choose("unroll", std::vector{!is_contraction, is_contraction}))
        return;
      reduced.unrolled = {reduced.serial.back()};
      reduced.serial.pop_back();
      return;
    }
    // LLVM loads the vectors of neighbouring steps together, and spills if they do not fit.
    const int registers = target_.core.vector_registers;
    const bool has_room = (tile_.rows * tile_.vectors) + std::max(registers / 4, 5) <= registers;
    const int factor =
        choose("unroll", is_contraction && has_room ? std::vector{2, 4, 1} : std::vector{1, 2, 4});
    if (factor > 1) reduced.unrolled = {loops.split_off(reduced.serial.back(), factor, "copy")};
  }

  /// Weights that only one row reads stream from main memory, and Intel's own prefetcher stops
  /// at each page. This cuts the sum into pieces, each of which fetches the next.
  std::optional<steps::Prefetch> prefetch_stream(StageLoops& loops, ReducedLoops& reduced) {
    const std::optional<size_t> axis = outer_reduced_axis(work_);
    if (!work_.is_contraction || panel_ != nullptr || !has_spatial_vectors() || !axis ||
        reduced.serial.size() != 1)
      return std::nullopt;
    const auto weights = std::ranges::find_if(work_.accesses, [&](const Access& access) {
      return access.source == Source::Constant && access.frequency == 1 &&
             lies_in_panels(work_, access, *tile_.vector_axis) &&
             access.tensor.bytes().value() > target_.core.l2_bytes / 2;
    });
    if (weights == work_.accesses.end()) return std::nullopt;
    const int64_t steps = work_.axes[*axis].extent / (reduced.unrolled.empty() ? 1 : 2);
    const auto pieces = static_cast<int64_t>(
        footprint(work_, *weights, tile_extents(work_, tile_)) / kStreamedBytes);
    const bool pays = !target_.core.follows_streams;
    if (pieces < 2 || !choose("prefetch", std::vector{pays, !pays})) return std::nullopt;
    const std::string inner =
        loops.split_off(reduced.serial.front(), ceil_div(steps, pieces), "step");
    reduced.serial.push_back(inner);
    return steps::Prefetch{weights->name, loops[reduced.serial.front()]};
  }

  void build_anchor(const std::string& anchor) {
    StageLoops loops(schedule_, anchor);
    const bool has_passes = pass_length_ > 0;
    if (const auto& site = has_passes ? panel_site_ : tile_site_) {
      schedule_.apply(steps::ComputeAt{anchor, *site});
    }
    Names sweep;
    const TileLoops tile =
        tile_of_anchor(loops, has_passes || !tile_site_ || tile_.matrices ? &sweep : nullptr);
    ReducedLoops reduced = split_reduction(loops);
    const std::optional<steps::Prefetch> stream = prefetch_stream(loops, reduced);
    // In a window, neighbouring rows read the same elements: finishing each row in turn keeps few
    // of those in registers. In a contraction, all the rows read the same vectors.
    const Names lanes = chain({tile.lanes, reduced.lanes});
    Names inside = work_.is_contraction ? chain({reduced.unrolled, tile.rows, tile.vectors})
                                        : chain({tile.vectors, tile.rows, reduced.unrolled});
    if (tile_.matrices) inside = chain({tile.groups, tile.vectors, reduced.tensorized, tile.rows});
    loops.move_inside(chain({reduced.passes, sweep, reduced.serial, inside, lanes}));
    for (const std::string& loop : reduced.tensorized) {
      schedule_.apply(
          steps::Tensorize{loops[loop], std::string(tile_.matrices->instruction->name)});
      std::erase(inside, loop);
    }
    mark_tile(loops, inside, lanes);
    if (has_passes) panel_site_ = loops[reduced.passes.front()];
    store_in_vectors(anchor);
    if (stream) schedule_.apply(*stream);
    if (block_sums_) build_block_sums(loops[reduced.serial.back()]);
  }

  /// With a `sweep`, the stage covers more than one tile, and that gets the loops over the rows.
  TileLoops tile_of_anchor(StageLoops& loops, Names* sweep) const {
    TileLoops tile;
    for (size_t axis = 0; axis < work_.spatial_axes(); ++axis) {
      std::string loop = loops.join_axes(work_.axes[axis].group);
      if (sweep != nullptr) {
        split_tile(loops, axis, loop, tile);
        if (axis != tile_.vector_axis && work_.axes[axis].extent > 1) sweep->push_back(loop);
      } else if (axis == tile_.row_axis) {
        tile.rows = {loop};
      } else if (axis == tile_.vector_axis) {
        tile.lanes = {loops.split_off(loop, tile_.lanes, "lane")};
        tile.vectors = {loop};
      }
    }
    return tile;
  }

  /// Each step of the anchor first sums one block, into a second set of registers.
  void build_block_sums(const LoopName& step) {
    schedule_.apply(steps::ComputeAt{*block_sums_, step});
    StageLoops loops(schedule_, *block_sums_);
    TileLoops tile = tile_of_anchor(loops, nullptr);
    std::string depth = loops.join_axes(work_.axes.back().group);
    const Names pair{
        loops.split_off(depth, 2, "copy")};  // Two steps share the bytes of 4-bit weights.
    const Names unrolled = chain({pair, tile.rows, tile.vectors});
    loops.move_inside(chain({{depth}, unrolled, tile.lanes}));
    mark_tile(loops, unrolled, tile.lanes);
    store_in_vectors(*block_sums_);
  }

  void store_in_vectors(const std::string& stage) {
    if (!has_spatial_vectors()) return;
    const int rank = schedule_.find(stage)->stage.tensor.rank();
    const auto axis = static_cast<int>(work_.axes[*tile_.vector_axis].group.last);
    set_layout(schedule_, stage, Layout::blocked(rank, axis, tile_.lanes).parts(rank));
  }

  /// The processor cannot foresee which rows data will pick.
  void prefetch_lookups(const std::optional<std::string>& anchor) {
    std::set<std::string> fetched;
    for (const Access& access : work_.accesses) {
      if (!access.is_far_lookup || !fetched.insert(access.name).second) continue;
      std::optional<LoopName> site;
      if (access.is_hot) site = loop_of_lookups(schedule_, *anchor, access.name);
      if (!site) site = loop_of_lookups(schedule_, root_, access.name);
      if (site && choose("prefetch." + access.name, std::vector{true, false}))
        schedule_.apply(steps::Prefetch{access.name, *site});
    }
  }

  /// While one piece of widened weights is used, the constants of the next come from main memory.
  void prefetch_narrow_constants() {
    const ScheduledStage& root = *schedule_.find(root_);
    if (!placement_.loop || !widens_constants(schedule_, root)) return;
    const Buffer largest = std::ranges::max(
        root.stage.operands(), {}, [](const Buffer& each) { return each.bytes().value(); });
    const bool is_large = largest.bytes().value() > target_.core.l1_bytes;
    if (choose("prefetch", std::vector{is_large, !is_large}))
      schedule_.apply(steps::Prefetch{schedule_.stage(largest).name, *placement_.loop});
  }

  /// Weights come from main memory. Without a hint, the first rows of each panel wait for all of
  /// it.
  void prefetch_panel() {
    if (!panel_site_ || panel_->source != Source::Constant) return;
    if (!lies_in_panels(work_, *panel_, *tile_.vector_axis)) return;
    const bool is_large = panel_->tensor.bytes().value() > 2 * target_.core.l1_bytes;
    if (choose("prefetch", std::vector{is_large, !is_large})) {
      schedule_.apply(steps::Prefetch{panel_->name, *panel_site_});
    }
  }

  Schedule& schedule_;
  std::string root_;
  const Placement& placement_;
  const Target& target_;
  Choices& choices_;

  Workload work_;
  RegisterTile tile_;
  const Access* panel_;
  int64_t pass_length_;
  Blocking blocking_;

  std::optional<std::string> block_sums_;
  std::optional<LoopName> tile_site_;
  std::optional<LoopName> panel_site_;
};

}  // namespace

std::vector<std::string> build_tiled_nest(Schedule& schedule, const std::string& root,
                                          const Placement& placement, const Target& target,
                                          Choices& choices) {
  return NestBuilder(schedule, root, placement, target, choices).run();
}

}  // namespace tilewright
