#include "schedules/gpu/row_nest.h"

#include <algorithm>
#include <unordered_map>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/gpu/accesses.h"
#include "schedules/gpu/element_nest.h"
#include "schedules/gpu/tile_loops.h"
#include "te/contraction.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

/// With fewer rows than this, one thread for each would leave most of a GPU idle.
constexpr int64_t kManyRows = 8192;
/// Up to this many steps, a thread has all its loads in flight at once.
constexpr double kShortColumn = 64;
constexpr int64_t kMostRowsInBlock = 8;
constexpr int64_t kMostUnrolledRows = 4;
/// A vector of packed numbers has this many.
constexpr int64_t kMostLanes = 32;

struct RowLoops {
  std::string serial;
  std::string thread;
  Names lanes;
};

/// Deals the loops over a row out to `threads`, in the widest vectors that leave work for them all.
RowLoops split_row(ScheduleBuilder& builder, StageLoops& loops, Names row, int64_t threads) {
  const ScheduledStage stage = builder.stage(loops.stage());
  std::vector<Var> axes = stage.stage.axes();
  append(axes, stage.stage.reduced_axes());
  const auto axis_of = [&](const std::string& loop) {
    return axes[std::ranges::find(stage.axis_names, loop) - stage.axis_names.begin()];
  };
  const std::optional<Load> read = main_read(stage.stage);
  const std::optional<Var> along = read ? contiguous_var(builder.schedule, *read) : std::nullopt;
  const bool is_reduction = stage.stage.as<Reduce>() != nullptr;
  const auto contiguous = std::ranges::find(row, along, axis_of);
  if (is_reduction && contiguous != row.end()) std::rotate(contiguous, contiguous + 1, row.end());
  const Var last = axis_of(row.back());
  int64_t widest = estimate(element_count(map_each(
                       row, [&](const std::string& loop) { return axis_of(loop).extent(); }))) /
                   (threads / 2);
  widest = std::min(widest, is_reduction ? kMostLanes : run_length(stage.stage.tensor.type()));
  const int64_t width = vector_width(builder.schedule, stage.stage, last, widest);

  loops.move_inside(row);
  RowLoops split{loops.fuse(row, "column")};
  split.lanes = builder.split_lanes(loops, split.serial, width);
  split.thread = loops.split_off(split.serial, threads, "thread");
  return split;
}

class RowBuilder {
 public:
  RowBuilder(ScheduleBuilder& builder, const std::string& root)
      : builder_(builder), root_(builder.stage(root)), loops_(builder.schedule, root) {}

  bool run() {
    if (!root_.stage.is_piecewise()) return false;
    find_rows();
    if (!longest_) return false;
    const double steps = reduction_length(*longest_);
    const bool suits_warps = !reduces_columns(builder_.schedule, *longest_) ||
                             (row_count_ < kManyRows && steps > kShortColumn);
    const bool uses_warps =
        has_long_rows_ ||
        (steps >= kWarpThreads &&
         builder_.choose(root_.name, "warps", std::vector{suits_warps, !suits_warps}));
    if (uses_warps) return build_warps();
    if (columns_.empty() || rows_.empty()) return false;
    attach_to_threads(builder_, *builder_.spread(loops_, rows_, row_count_, columns_));
    return true;
  }

 private:
  /// The rows are the root's axes that any of the reductions depends on.
  void find_rows() {
    std::unordered_map<Var, std::set<std::string>> sources;  // The root's loops that move an axis.
    for (int axis = 0; axis < root_.stage.tensor.rank(); ++axis) {
      sources[root_.stage.axes()[axis]] = {root_.axis_names[axis]};
    }
    Names stages = builder_.helpers_of(root_.name);
    stages.insert(stages.begin(), root_.name);
    std::set<std::string> rows;
    for (const std::string& name : stages) {
      const Stage& stage = builder_.schedule.find(name)->stage;
      has_long_rows_ |= name != root_.name && builder_.by_warps.contains(name);
      if (stage.as<Reduce>() != nullptr) {
        for (const Var& axis : stage.axes())
          rows.insert(sources[axis].begin(), sources[axis].end());
        if (!longest_ || reduction_length(stage) > reduction_length(*longest_)) longest_ = stage;
      }
      std::vector<std::pair<Var, std::set<std::string>>> found;
      for (const Load& read : stage.reads()) {
        const std::vector<Var> axes = builder_.schedule.stage(read.buffer).stage.axes();
        for (size_t i = 0; i < axes.size(); ++i) {
          for (const Var& var : vars_in(read.indices[i])) found.emplace_back(axes[i], sources[var]);
        }
      }
      for (auto& [axis, loops] : found) sources[axis].merge(loops);
    }
    for (const std::string& loop : spatial_loops(root_)) {
      const Index& extent =
          root_.stage.tensor
              .shape()[std::ranges::find(root_.axis_names, loop) - root_.axis_names.begin()];
      if (extent == 1) continue;
      (rows.contains(loop) ? rows_ : columns_).push_back(loop);
      if (rows.contains(loop)) row_count_ *= estimate(extent);
    }
  }

  /// A thread that takes several rows of a matrix reads the vector once for them all.
  int64_t rows_for_each_warp() {
    if (rows_.empty() || has_long_rows_ || !is_contraction(*longest_)) return 1;
    const int64_t best =
        dividing_width(kMostUnrolledRows, row_count_ * kWarpThreads / builder_.enough_threads());
    return builder_.choose(root_.name, "unroll",
                           std::vector{best, best == 2 ? kMostUnrolledRows : 2});
  }

  bool build_warps() {
    const bool is_reduction = root_.stage.as<Reduce>() != nullptr;
    if (rows_.empty() && !is_reduction && !has_long_rows_) return false;
    const int64_t unrolled = rows_for_each_warp();
    Names threads;
    Names inner;
    if (rows_.empty() && has_long_rows_) {
      // The one block needs a loop for the reductions to stand in.
      const Names loops = spatial_loops(root_);
      const auto unit = std::ranges::find_if(
          loops, [&](const std::string& loop) { return !contains(columns_, loop); });
      if (unit == loops.end()) return false;
      rows_ = {*unit};
    }
    if (!rows_.empty() && !has_long_rows_) {
      if (is_reduction && unrolled > 1)
        builder_.unroll(loops_, inner = {loops_.split_off(rows_.back(), unrolled, "next")});
      const int64_t warps =
          builder_.choose(root_.name, "rows", std::vector<int64_t>{4, kMostRowsInBlock, 2, 1});
      threads = {loops_.split_off(rows_.back(), warps * (is_reduction ? 1 : unrolled), "row")};
    }
    if (const Names rest = is_reduction ? reduced_loops(root_) : columns_; !rest.empty()) {
      const RowLoops row =
          split_row(builder_, loops_, rest,
                    kWarpThreads * (has_long_rows_ && !is_reduction ? kWarpsForRow : 1));
      threads.push_back(row.thread);
      inner = chain({{row.serial}, inner, row.lanes});
    }
    loops_.move_inside(chain({rows_, threads, inner}));
    builder_.bind(loops_, rows_, To::Blocks);
    builder_.bind(loops_, threads, To::Threads);
    if (rows_.empty()) return true;
    share_wide_reads(root_.name);
    for (const std::string& name : builder_.helpers_of(root_.name)) {
      if (builder_.done.contains(name)) continue;
      builder_.try_to_attach(name, loops_[rows_.back()],
                             [&](ScheduleBuilder& trial, const std::vector<int64_t>& piece) {
                               return share_out(trial, builder_.stage(name), piece, unrolled);
                             });
      share_wide_reads(name);
    }
    return true;
  }

  /// Beside narrow weights, the threads would read a vector with gaps between them.
  void share_wide_reads(const std::string& name) {
    const Stage product = builder_.stage(name).stage;
    if (!is_contraction(product) || !builder_.done.contains(name)) return;
    const std::vector<Nest> nests = plan_nests(builder_.schedule);
    const Nest& nest = nest_of(nests, product.tensor);
    const For& lanes = nest.loops.back();
    if (lanes.kind != LoopKind::Vectorized) return;
    int64_t threads = 1;
    for (const For& loop : nest.loops)
      threads *= loop.kind == LoopKind::Threads ? loop.var.extent().value() : 1;
    const int64_t count = lanes.var.extent().value();
    std::vector<Buffer> wide;
    for (const Load& read : loads_in(nest.values.front())) {
      if (count > run_length(read.buffer.type()) && !read.indices.empty() &&
          read.indices.back().coefficient(lanes.var) == 1)
        add_once(wide, read.buffer);
    }
    for (const Buffer& tensor : wide)
      share_read(builder_, name, tensor, loops_[rows_.back()], threads, count);
  }

  /// A warp for each `unrolled` results of a reduction, or for each row of a map.
  static bool share_out(ScheduleBuilder& builder, const ScheduledStage& stage,
                        std::vector<int64_t> piece, int64_t unrolled) {
    StageLoops loops(builder.schedule, stage.name);
    Names threads(stage.axis_names.begin(), stage.axis_names.begin() + std::ssize(piece));
    Names rest = reduced_loops(stage);
    if (rest.empty() && !piece.empty() && piece.back() > kWarpThreads) {
      rest = {threads.back()};
      threads.pop_back();
      piece.pop_back();
    }
    Names inner;
    const auto longest = std::ranges::max_element(piece);
    if (stage.stage.as<Reduce>() != nullptr && unrolled > 1 && longest != piece.end() &&
        *longest % unrolled == 0) {
      builder.unroll(loops,
                     inner = {loops.split_off(threads[longest - piece.begin()], unrolled, "next")});
      *longest /= unrolled;
    }
    int64_t rows = 1;
    for (const int64_t extent : piece) rows = checked_mul(rows, extent);
    if (rows > (rest.empty() ? kWarpThreads : 1) * kWarpsForRow) return false;
    if (!rest.empty()) {
      const RowLoops row = split_row(builder, loops, rest, kWarpThreads);
      threads.push_back(row.thread);
      inner = chain({{row.serial}, inner, row.lanes});
    }
    loops.move_inside(chain({threads, inner}));
    builder.bind(loops, threads, To::Threads);
    return true;
  }

  ScheduleBuilder& builder_;
  const ScheduledStage root_;
  StageLoops loops_;
  Names rows_;
  Names columns_;
  int64_t row_count_ = 1;
  std::optional<Stage> longest_;
  /// Whether a reduction has been cut into a part for each warp.
  bool has_long_rows_ = false;
};

}  // namespace

bool reduces_columns(const Schedule& schedule, const Stage& reduction) {
  const std::optional<Load> read = main_read(reduction);
  const std::optional<Var> along = read ? contiguous_var(schedule, *read) : std::nullopt;
  return !along || !contains(reduction.reduced_axes(), *along) ||
         schedule.stage(read->buffer).stage.layout.inner_block().has_value();
}

bool build_row_nest(ScheduleBuilder& builder, const std::string& root) {
  return RowBuilder(builder, root).run();
}

}  // namespace tilewright::gpu
