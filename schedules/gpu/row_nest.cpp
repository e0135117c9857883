#include "schedules/gpu/row_nest.h"

#include <algorithm>
#include <unordered_map>

#include "schedules/check_bindings.h"
#include "schedules/gpu/element_nest.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

/// With fewer rows than this, one thread for each would leave most of a GPU idle.
constexpr int64_t kManyRows = 8192;
constexpr int64_t kMostRowsInBlock = 8;

class RowBuilder {
 public:
  RowBuilder(ScheduleBuilder& builder, const std::string& root)
      : builder_(builder), root_(builder.stage(root)), loops_(builder.schedule, root) {}

  bool run() {
    if (!root_.stage.is_piecewise()) return false;
    find_rows();
    if (!longest_) return false;
    const double steps = reduction_length(*longest_);
    const std::optional<Load> read = main_read(*longest_);
    const std::optional<Var> along = read ? contiguous_var(builder_.schedule, *read) : std::nullopt;
    const bool suits_warps =
        row_count_ < kManyRows ||
        (along && contains(longest_->reduced_axes(), *along) && !is_blocked(*read));
    const bool uses_warps =
        steps >= kWarpThreads &&
        builder_.choose(root_.name, "warps", std::vector{suits_warps, !suits_warps});
    if (uses_warps) return build_warps();
    if (columns_.empty() || rows_.empty()) return false;
    attach_to_threads(builder_, *builder_.spread(loops_, rows_, row_count_, columns_));
    return true;
  }

 private:
  [[nodiscard]] bool is_blocked(const Load& read) const {
    return builder_.schedule.stage(read.buffer).stage.layout.inner_block().has_value();
  }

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

  bool build_warps() {
    const bool is_reduction = root_.stage.as<Reduce>() != nullptr;
    if (rows_.empty() && !is_reduction) return false;
    Names threads;
    if (!rows_.empty()) {
      threads = {loops_.split_off(
          rows_.back(),
          builder_.choose(root_.name, "rows", std::vector<int64_t>{4, kMostRowsInBlock, 2, 1}),
          "row")};
    }
    Names rest = is_reduction ? reduced_loops(root_) : columns_;
    if (!rest.empty()) {
      loops_.move_inside(rest);
      rest = {loops_.fuse(rest, "column")};
      threads.push_back(loops_.split_off(rest[0], kWarpThreads, "lane"));
    }
    Names order = rows_;
    append(order, threads);
    append(order, rest);
    loops_.move_inside(order);
    builder_.bind(loops_, rows_, To::Blocks);
    builder_.bind(loops_, threads, To::Threads);
    if (rows_.empty()) return true;
    for (const std::string& name : builder_.helpers_of(root_.name)) {
      builder_.try_to_attach(name, loops_[rows_.back()],
                             [&](ScheduleBuilder& trial, const std::vector<int64_t>& piece) {
                               return share_out(trial, builder_.stage(name), piece);
                             });
    }
    return true;
  }

  /// A warp for each result of a reduction, or for each row of a map.
  static bool share_out(ScheduleBuilder& builder, const ScheduledStage& stage,
                        std::vector<int64_t> piece) {
    StageLoops loops(builder.schedule, stage.name);
    Names threads(stage.axis_names.begin(), stage.axis_names.begin() + std::ssize(piece));
    Names rest = reduced_loops(stage);
    if (rest.empty() && !piece.empty() && piece.back() > kMostRowsInBlock) {
      rest = {threads.back()};
      threads.pop_back();
      piece.pop_back();
    }
    int64_t rows = 1;
    for (const int64_t extent : piece) rows = checked_mul(rows, extent);
    if (rows > (rest.empty() ? kWarpThreads : 1) * kMostRowsInBlock) return false;
    if (!rest.empty()) {
      rest = {loops.fuse(rest, "column")};
      threads.push_back(loops.split_off(rest[0], kWarpThreads, "lane"));
    }
    Names order = threads;
    append(order, rest);
    loops.move_inside(order);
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
};

}  // namespace

bool build_row_nest(ScheduleBuilder& builder, const std::string& root) {
  return RowBuilder(builder, root).run();
}

}  // namespace tilewright::gpu
