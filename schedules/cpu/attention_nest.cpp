#include "schedules/cpu/attention_nest.h"

#include <algorithm>

#include "schedules/common/stage_loops.h"
#include "schedules/cpu/packing.h"
#include "schedules/cpu/tiled_nest.h"

namespace tilewright {
namespace {

using Names = StageLoops::Names;

/// Rows that lie a multiple of this apart fall into few sets of a cache.
constexpr int64_t kConflictingBytes = 2048;
constexpr int64_t kMostHeadsInTile = 4;

/// The loops of one stage. Its own axes count from the first after the outer ones.
class Part : public StageLoops {
 public:
  Part(Schedule& schedule, const std::string& name, size_t outer)
      : StageLoops(schedule, name),
        axes(schedule.find(name)->axis_names),
        schedule_(schedule),
        outer_(outer) {}

  std::string& own(size_t position) { return axes[outer_ + position]; }

  /// Puts these loops innermost, in this order.
  void arrange(const Names& serial, const Names& unrolled, const std::string& lanes) {
    move_inside(chain({serial, unrolled, {lanes}}));
    for (const std::string& loop : unrolled) schedule_.apply(steps::Unroll{(*this)[loop]});
    schedule_.apply(steps::Vectorize{(*this)[lanes]});
  }

  /// The loop of each axis, or what is left of it outside its splits.
  Names axes;

 private:
  Schedule& schedule_;
  size_t outer_;
};

/// What the two schedules share.
class Builder {
 public:
  Builder(Schedule& schedule, const AttentionStages& stages, const Target& target, Choices& choices)
      : schedule_(schedule),
        stages_(stages),
        target_(target),
        choices_(choices),
        lanes_(target.core.vector_bytes / 4),
        accumulators_(target.core.vector_registers * 3 / 4) {}

 protected:
  template <typename Option>
  Option choose(const std::string& knob, const std::vector<Option>& ranked) {
    return choices_.pick(stages_.result + "." + knob, ranked);
  }

  Part whole(const std::string& name, size_t more_outer = 0) {
    return {schedule_, name, stages_.outer + more_outer};
  }

  Part part_at(const std::string& name, const LoopName& site) {
    schedule_.apply(steps::ComputeAt{name, site});
    return whole(name);
  }

  LoopName run_in_parallel(Part& part, const Names& tasks) {
    LoopName task = part[part.fuse(tasks, "task")];
    schedule_.apply(steps::Parallel{task});
    return task;
  }

  /// The axes of the result other than those of the queries and the features.
  [[nodiscard]] Names outer_loops(const Part& result) const {
    Names loops;
    for (size_t axis = 0; axis < result.axes.size(); ++axis) {
      if (axis != stages_.query_axis && axis != stages_.feature_axis)
        loops.push_back(result.axes[axis]);
    }
    return loops;
  }

  /// The distance in bytes along an axis of the one tensor that `map` reads, if it is even.
  [[nodiscard]] std::optional<int64_t> stride_of(const std::string& map, size_t own_axis) const {
    const Stage& stage = schedule_.find(map)->stage;
    const std::vector<Load> reads = stage.reads();
    if (reads.size() != 1) return std::nullopt;
    const auto& [tensor, indices] = reads.front();
    const Var axis = stage.axes()[stages_.outer + own_axis];
    const Index offset = schedule_.stage(tensor).stage.layout.offset(indices, tensor.shape());
    const Index step = substitute(offset, {{axis, Index(axis) + 1}}) - offset;
    return step.has_axes() ? std::nullopt
                           : std::optional(estimate(step) * byte_size(tensor.type()));
  }

  /// Inlines the keys or the values, or leaves their copy for `copy_at`.
  void consider_inlining(const std::string& map, const std::string& knob, bool pays) {
    if (choose(knob, std::vector{pays, !pays})) schedule_.apply(steps::Inline{map});
  }

  /// An ordinary nest finds the way to copy an operand, whatever its layout.
  void copy_at(const std::string& map, const LoopName& site) {
    const ScheduledStage* stage = schedule_.find(map);
    if (stage == nullptr) return;
    build_tiled_nest(schedule_, map, placement_at(schedule_, *stage, site, target_), target_,
                     choices_);
  }

  Schedule& schedule_;
  const AttentionStages& stages_;
  const Target& target_;
  Choices& choices_;
  int64_t lanes_;
  /// The registers that a tile may fill with sums.
  int64_t accumulators_;
};

class QueriesInLanes : public Builder {
 public:
  using Builder::Builder;

  void build(int64_t queries) {
    std::vector<int64_t> widths{target_.core.vector_registers / 8, 2, 1};
    if (queries <= 2 * lanes_) widths = {ceil_div(queries, lanes_), 1};
    widths.erase(std::ranges::unique(widths).begin(), widths.end());
    vectors_ = choose("vectors", widths);
    const int64_t rows = std::min<int64_t>(accumulators_ / vectors_, 12);
    const int64_t key_rows = choose("keys", std::vector{rows, rows * 2 / 3});
    const int64_t feature_rows = choose("features", rows_for_features(rows));
    for (const auto& [map, knob] :
         {std::pair(stages_.keys, "read_keys"), {stages_.values, "read_values"}}) {
      const std::optional<int64_t> stride = stride_of(map, 0);
      const bool is_plain = schedule_.find(map)->stage.values().front().as<Load>() != nullptr;
      consider_inlining(
          map, knob, is_plain && stride && *stride % kConflictingBytes != 0 && stride_of(map, 1));
    }

    const LoopName task = build_result();
    build_rows(stages_.inverse, task, 0);
    Part merged = part_at(stages_.merged, task);
    const std::string feature = merged.split_off(merged.own(1), feature_rows, "row");
    const std::string lanes = merged.split_off(merged.own(0), lanes_, "lane");
    merged.arrange({merged.own(2), merged.own(1), feature, merged.own(0)}, {}, lanes);
    put_queries_last(stages_.merged);
    const LoopName block = merged[merged.own(2)];

    build_tile(stages_.mixed, merged[merged.own(1)], 2, 3);
    copy_at(stages_.values, block);
    build_rows(stages_.sums, block, 2);
    build_rows(stages_.powers, block, 1);
    build_rows(stages_.peaks, block, 2);
    build_tile(stages_.products, build_scores(block, key_rows), 1, 2);
    for (const std::string& mask : stages_.masks) build_transposing(mask, block);
    copy_at(stages_.keys, block);
    build_transposing(stages_.queries, task);
  }

 private:
  /// A last tile with few rows waits for its sums, so a height that divides the features may win.
  [[nodiscard]] std::vector<int64_t> rows_for_features(int64_t most) const {
    const int64_t features = estimate(schedule_.find(stages_.merged)->stage.tensor.shape().back());
    const int64_t fewer = most * 2 / 3;
    const bool has_thin_tail = features % most != 0 && (features % most) * vectors_ < 8;
    return has_thin_tail && features % fewer == 0 ? std::vector{fewer, most}
                                                  : std::vector{most, fewer};
  }

  void put_queries_last(const std::string& name) {
    const int rank = schedule_.find(name)->stage.tensor.rank();
    set_layout(schedule_, name,
               Layout::with_last(rank, static_cast<int>(stages_.outer)).parts(rank));
  }

  LoopName build_result() {
    Part result = whole(stages_.result);
    Names tasks = outer_loops(result);
    std::string& query = result.axes[*stages_.query_axis];
    std::string& feature = result.axes[stages_.feature_axis];
    const std::string lanes = result.split_off(query, lanes_, "lane");
    const std::string vectors = result.split_off(query, vectors_, "vector");
    const std::string rows = result.split_off(feature, lanes_, "row");
    tasks.push_back(query);
    result.arrange(chain({tasks, {vectors, feature}}), {rows}, lanes);
    return run_in_parallel(result, tasks);
  }

  /// A stage that goes through its own axis at `position`, if above 0, with all the queries.
  void build_rows(const std::string& name, const LoopName& site, size_t position) {
    Part part = part_at(name, site);
    const std::string lanes = part.split_off(part.own(0), lanes_, "lane");
    part.arrange(position > 0 ? Names{part.own(position)} : Names(), {part.own(0)}, lanes);
    put_queries_last(name);
  }

  /// A contraction that is one register tile.
  void build_tile(const std::string& name, const LoopName& site, size_t rows, size_t reduced) {
    Part part = part_at(name, site);
    const std::string lanes = part.split_off(part.own(0), lanes_, "lane");
    part.arrange({part.own(reduced)}, {part.own(rows), part.own(0)}, lanes);
    put_queries_last(name);
  }

  /// Returns the loop over its tiles.
  LoopName build_scores(const LoopName& block, int64_t key_rows) {
    Part part = part_at(stages_.scores, block);
    const std::string lanes = part.split_off(part.own(0), lanes_, "lane");
    const std::string rows = part.split_off(part.own(1), key_rows, "row");
    part.arrange({part.own(1)}, {rows, part.own(0)}, lanes);
    put_queries_last(stages_.scores);
    return part[part.own(1)];
  }

  /// A map that loads vectors along its last axis, and stores them along the queries.
  void build_transposing(const std::string& name, const LoopName& site) {
    Part part = part_at(name, site);
    const std::string rows = part.split_off(part.own(0), lanes_, "row");
    const std::string lanes = part.split_off(part.own(1), lanes_, "lane");
    part.arrange({part.own(0), part.own(1)}, {rows}, lanes);
    put_queries_last(name);
  }

  int64_t vectors_ = 1;
};

class FeaturesInLanes : public Builder {
 public:
  using Builder::Builder;

  void build() {
    heads_ = stages_.heads_per_group;
    heads_in_tile_ = ceil_div(heads_, ceil_div(heads_, kMostHeadsInTile));
    const Buffer& keys = schedule_.find(stages_.keys)->stage.tensor;
    interleaves_heads_ = stride_of(stages_.keys, 0) > estimate(keys.shape().back()) * 4;
    for (const std::string& mask : stages_.masks) schedule_.apply(steps::Inline{mask});
    for (const auto& [map, knob] :
         {std::pair(stages_.keys, "read_keys"), {stages_.values, "read_values"}}) {
      const std::optional<int64_t> stride = stride_of(map, 1);
      consider_inlining(map, knob, stride && *stride <= 4);
    }
    const std::string stretches = fresh_stage_name(schedule_, stages_.merged + "_stretches");
    schedule_.apply(
        steps::RFactor{{stages_.merged, schedule_.find(stages_.merged)->axis_names.back()},
                       choose("stretch", std::vector<int64_t>{1, 2, 4, 16}),
                       stretches});
    build_result();

    const auto [task, block] = build_stretches(stretches);
    build_mixed(block);
    copy_at(stages_.values, block);
    build_along(stages_.sums, block, 2);
    build_along(stages_.powers, block, 1);
    build_along(stages_.peaks, block, 2);
    build_along(stages_.scores, block, 1);
    build_products(block);
    copy_at(stages_.keys, block);
    build_along(stages_.queries, task, 1);
  }

 private:
  void build_result() {
    Part result = whole(stages_.result);
    Names tasks = outer_loops(result);
    if (stages_.query_axis) tasks.push_back(result.axes[*stages_.query_axis]);
    std::string& feature = result.axes[stages_.feature_axis];
    const std::string lanes = result.split_off(feature, lanes_, "lane");
    result.arrange(chain({tasks, {feature}}), {}, lanes);
    const std::optional<LoopName> task =
        tasks.empty() ? std::nullopt : std::optional(run_in_parallel(result, tasks));

    Part merged = task ? part_at(stages_.merged, *task) : whole(stages_.merged);
    if (task) schedule_.apply(steps::ComputeAt{stages_.inverse, *task});
    const std::string merged_lanes = merged.split_off(merged.own(1), lanes_, "lane");
    merged.arrange({merged.own(1), merged.own(2)}, {}, merged_lanes);
  }

  /// Returns the loops over the tasks and over the blocks.
  std::pair<LoopName, LoopName> build_stretches(const std::string& name) {
    Part part = whole(name, 1);
    Names heads;
    if (heads_ > 1) heads = {part.split_off(part.axes[1 + stages_.head_axis], heads_, "member")};
    Names tasks(part.axes.begin() + 1,
                part.axes.begin() + 1 + static_cast<ptrdiff_t>(stages_.outer));
    tasks.insert(interleaves_heads_ ? tasks.begin() : tasks.end(), part.axes.front());
    tasks.push_back(part.own(0));
    const std::string lanes = part.split_off(part.own(1), lanes_, "lane");
    part.arrange(chain({tasks, {part.own(2)}, heads, {part.own(1)}}), {}, lanes);
    return {run_in_parallel(part, tasks), part[part.own(2)]};
  }

  /// Splits the heads of one register tile off the group.
  Names tile_of_heads(Part& part) const {
    return heads_ > 1 ? Names{part.split_off(part.axes[stages_.head_axis], heads_in_tile_, "row")}
                      : Names();
  }

  void build_mixed(const LoopName& block) {
    Part part = part_at(stages_.mixed, block);
    const Names heads = tile_of_heads(part);
    const int64_t all = ceil_div(
        std::max<int64_t>(estimate(schedule_.find(stages_.mixed)->stage.tensor.shape().back()), 1),
        lanes_);
    const int64_t most =
        std::min<int64_t>(8, accumulators_ / heads_in_tile_ - (heads_in_tile_ > 1 ? 1 : 0));
    const std::string lanes = part.split_off(part.own(2), lanes_, "lane");
    const std::string vectors =
        part.split_off(part.own(2), ceil_div(all, ceil_div(all, most)), "vector");
    part.arrange({part.own(2), part.own(3)}, chain({heads, {vectors}}), lanes);
  }

  void build_products(const LoopName& block) {
    Part part = part_at(stages_.products, block);
    const Names heads = tile_of_heads(part);
    const int64_t rows = accumulators_ >= 6 * heads_in_tile_ ? 4 : 2;
    const std::string keys =
        part.split_off(part.own(1), choose("keys", std::vector{rows, rows / 2}), "row");
    const std::string lanes = part.split_off(part.own(2), lanes_, "lane");
    part.arrange({part.own(1), part.own(2)}, chain({{keys}, heads}), lanes);
  }

  /// A stage with vectors along its own axis at `position`.
  void build_along(const std::string& name, const LoopName& site, size_t position) {
    Part part = part_at(name, site);
    const std::string lanes = part.split_off(part.own(position), lanes_, "lane");
    part.arrange({part.own(position)}, {}, lanes);
  }

  int64_t heads_ = 1;
  int64_t heads_in_tile_ = 1;
  /// Whether the heads of one key lie side by side, so that one thread should read them all.
  bool interleaves_heads_ = false;
};

}  // namespace

void build_attention_nest(Schedule& schedule, const AttentionStages& stages, const Target& target,
                          Choices& choices) {
  const int64_t lanes = target.core.vector_bytes / 4;
  const int64_t queries = std::max<int64_t>(
      estimate(schedule.find(stages.merged)->stage.tensor.shape()[stages.outer]), 1);
  std::vector<bool> options{4 * queries > lanes};
  if (queries > 1 && queries <= lanes) options.push_back(!options.front());
  if (stages.query_axis && choices.pick(stages.result + ".queries_in_lanes", options)) {
    QueriesInLanes(schedule, stages, target, choices).build(queries);
  } else {
    FeaturesInLanes(schedule, stages, target, choices).build();
  }
}

}  // namespace tilewright
