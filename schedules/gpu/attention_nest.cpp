#include "schedules/gpu/attention_nest.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/lanes.h"
#include "schedules/async_copy.h"
#include "schedules/check_bindings.h"
#include "schedules/common/attention_stages.h"
#include "schedules/gpu/accesses.h"
#include "schedules/gpu/tile_loops.h"

namespace tilewright::gpu {
namespace {

using To = steps::Bind::To;

constexpr int64_t kWarps = 4;
constexpr int64_t kThreads = kWarps * kWarpThreads;
/// So many threads fold a row of scores. Together they read one line of shared memory.
constexpr int64_t kThreadsForRow = 8;
constexpr int64_t kFewestQueries = 16;
constexpr int64_t kMostQueries = 64;
/// A thread holds two sums for each of its results.
constexpr int64_t kMostResults = 48 * kThreads;

class AttentionBuilder {
 public:
  AttentionBuilder(ScheduleBuilder& builder, const AttentionStages& stages, int64_t queries)
      : builder_(builder),
        schedule_(builder.schedule),
        stages_(stages),
        outer_(static_cast<int>(stages.outer)),
        queries_(queries) {}

  void run() {
    for (const std::string& map : chain({stages_.masks, {stages_.inverse}}))
      schedule_.apply(steps::Inline{map});
    const std::array scoring{with_fetch(builder_, {stages_.queries, outer_, outer_ + 1}),
                             with_fetch(builder_, {stages_.keys, outer_, outer_ + 1})};
    const std::array mixing{Operand{stages_.powers, outer_, outer_ + 1},
                            with_fetch(builder_, {stages_.values, outer_ + 1, outer_})};
    const MatrixTile scores_tile = tile_for(stages_.products, depth_of(stages_.mixed));
    const MatrixTile result_tile =
        tile_for(stages_.mixed, builder_.stage(stages_.mixed).stage.tensor.shape().back().value());
    TileProductBuilder scores(builder_, scores_tile, scoring);
    TileProductBuilder results(builder_, result_tile, mixing);

    const auto [block, thread] = build_result(results, result_tile);
    const LoopName step = build_merge(thread);
    results.multiply(stages_.mixed, {own_axis(stages_.mixed, 0), own_axis(stages_.mixed, 2)}, step);
    fold_rows(stages_.sums, step);
    schedule_.apply(steps::ComputeAt{stages_.powers, step});
    StageLoops powers(schedule_, stages_.powers);
    spread_over_tile(builder_, powers, {own_axis(stages_.powers, 0)}, own_axis(stages_.powers, 1),
                     run_length(DType::F32), kThreads);
    fold_rows(stages_.peaks, step);
    schedule_.apply(steps::ComputeAt{stages_.scores, step});
    StageLoops pairs(schedule_, stages_.scores);
    scores.multiply(
        stages_.products, {own_axis(stages_.products, 0), own_axis(stages_.products, 1)},
        scores.share_out(pairs, {own_axis(stages_.scores, 0), own_axis(stages_.scores, 1)}, 1));

    fill_operand(builder_, scoring[0], block, kThreads);
    for (const Operand& operand : {scoring[1], mixing[1]})
      fill_operand(builder_, operand, step, kThreads);
    swizzle_tiles(builder_,
                  {stages_.queries, stages_.keys, stages_.values, stages_.scores, stages_.powers});
    fetched_ = {stages_.keys, stages_.values};
    share_narrow_masks(step);
  }

  /// Lets the next keys and values arrive meanwhile, where they are plain copies.
  void fetch_ahead() {
    for (const std::string& name : fetched_) {
      const std::vector<Nest> nests = plan_nests(schedule_);
      const Nest& nest = nest_of(nests, builder_.stage(name).stage.tensor);
      if (builder_.target.sm < kFirstAsyncSm || nest.enclosing.back().var.extent() == 1 ||
          !can_copy_async(nest, nests))
        continue;
      Schedule longer = schedule_;
      if (fits_in_shared_memory(longer.apply(steps::DoubleBuffer{name, true}), builder_.target))
        schedule_ = std::move(longer);
    }
  }

 private:
  [[nodiscard]] std::string own_axis(const std::string& stage, size_t position) const {
    return schedule_.find(stage)->axis_names[stages_.outer + position];
  }

  [[nodiscard]] int64_t depth_of(const std::string& sum) const {
    return schedule_.find(sum)->stage.reduced_axes().front().extent().value();
  }

  [[nodiscard]] MatrixTile tile_for(const std::string& product, int64_t columns) const {
    const Contraction contraction = analyze_contraction(schedule_.find(product)->stage);
    MatrixTile tile{.sides = {{{kWarps, 4, 1}, {1, 8, 1}}}, .depth = depth_of(product)};
    if (const Instruction* found = instruction_for(builder_.target, contraction)) {
      const int64_t across = std::min<int64_t>(queries_ / found->sides[0].extent(), 2);
      tile.sides = {
          {{across, found->sides[0].threads, 1}, {kWarps / across, found->sides[1].threads, 1}}};
      tile.instruction = found;
    }
    tile.sides[0].elements = queries_ / tile.sides[0].extent();
    tile.sides[1].elements = columns / tile.sides[1].extent();
    return tile;
  }

  /// Returns its innermost loops over blocks, and over threads.
  std::pair<LoopName, LoopName> build_result(TileProductBuilder& results, const MatrixTile& tile) {
    const ScheduledStage result = builder_.stage(stages_.result);
    const size_t query = stages_.query_axis.value();
    const size_t feature = stages_.feature_axis;
    // The threads of a tensor core hold too few neighbouring halves to fill a sector.
    const bool is_staged = tile.instruction != nullptr && byte_size(result.stage.tensor.type()) < 4;
    const std::string staged = fresh_stage_name(schedule_, result.name + "_staged");
    if (is_staged) schedule_.apply(steps::CacheWrite{result.name, staged});

    StageLoops loops(schedule_, result.name);
    Names blocks = result.axis_names;
    const std::array inner{loops.split_off(blocks[query], queries_, "tile"),
                           loops.split_off(blocks[feature], tile.sides[1].extent(), "tile")};
    loops.move_inside(chain({blocks, {inner[0], inner[1]}}));
    builder_.bind(loops, blocks, To::Blocks);
    const LoopName block = loops[blocks.back()];
    if (!is_staged) return {block, results.share_out(loops, inner, 1)};

    const Stage& stage = result.stage;
    const int64_t widest = dividing_width(tile.area() / kThreads, run_length(stage.tensor.type()));
    spread_over_tile(builder_, loops, {inner[0]}, inner[1],
                     dividing_width(stage.tensor.shape()[feature], widest), kThreads);
    std::vector<Layout::Part> parts = Layout().parts(stage.tensor.rank());
    std::ranges::sort(parts, {}, [&](const Layout::Part& part) {
      return std::tuple(std::cmp_equal(part.axis, feature), std::cmp_equal(part.axis, query),
                        part.axis);
    });
    schedule_.apply(steps::SetLayout{staged, parts}).apply(steps::ComputeAt{staged, block});
    StageLoops own(schedule_, staged);
    const LoopName thread =
        results.share_out(own, {result.axis_names[query], result.axis_names[feature]}, 1);
    schedule_.apply(steps::Swizzle{staged});
    return {block, thread};
  }

  /// The threads that hold a row of scores would each take a single byte of such a mask.
  void share_narrow_masks(const LoopName& step) {
    const Stage scores = builder_.stage(stages_.scores).stage;
    for (const Load& read : scores.reads()) {
      if (byte_size(read.buffer.type()) > 1 || !uses(read, scores.axes()[stages_.outer + 1]))
        continue;
      if (const auto copy = share_read(builder_, stages_.scores, read.buffer, step, kThreads))
        fetched_.push_back(*copy);
    }
  }

  /// Returns the loop over the blocks of keys.
  LoopName build_merge(const LoopName& site) {
    schedule_.apply(steps::ComputeAt{stages_.merged, site});
    StageLoops loops(schedule_, stages_.merged);
    const Names tile{own_axis(stages_.merged, 0), own_axis(stages_.merged, 1)};
    loops.move_inside(tile);
    builder_.unroll(loops, tile);
    return loops[own_axis(stages_.merged, 2)];
  }

  void fold_rows(const std::string& name, const LoopName& site) {
    schedule_.apply(steps::ComputeAt{name, site});
    StageLoops loops(schedule_, name);
    std::string query = own_axis(name, 0);
    std::string key = own_axis(name, 2);
    const int64_t run = run_length(builder_.stage(name).stage.operands().front().type());
    const Names lanes =
        builder_.split_lanes(loops, key, std::min(run, depth_of(name) / kThreadsForRow));
    const Names threads{loops.split_off(query, kThreads / kThreadsForRow, "thread"),
                        loops.split_off(key, kThreadsForRow, "thread")};
    loops.move_inside(chain({{query}, threads, {key}, lanes}));
    builder_.bind(loops, threads, To::Threads);
    builder_.unroll(loops, {query, key});
  }

  ScheduleBuilder& builder_;
  Schedule& schedule_;
  const AttentionStages& stages_;
  int outer_;
  /// In one tile.
  int64_t queries_;
  /// What each step brings into shared memory.
  Names fetched_;
};

/// The largest tile that still gives each multiprocessor a block comes first.
std::vector<int64_t> rank_query_tiles(const ScheduleBuilder& builder,
                                      const AttentionStages& stages) {
  const Shape padded = builder.stage(stages.merged).stage.tensor.shape();
  const Shape shape = builder.stage(stages.result).stage.tensor.shape();
  const int64_t queries = estimate(shape[*stages.query_axis]);
  const int64_t heads = estimate(element_count({padded.begin(), padded.end() - 2}));
  std::vector<int64_t> tiles;
  for (int64_t tile = kMostQueries; tile >= kFewestQueries; tile /= 2) {
    if (floor_mod(padded.end()[-2], tile) == 0 &&
        (tile == kFewestQueries || tile * padded.back().value() <= kMostResults))
      tiles.push_back(tile);
  }
  const auto fills_gpu = [&](int64_t tile) {
    return tile == kFewestQueries || (2 * queries > tile && heads * ceil_div(queries, tile) >=
                                                                builder.target.gpu.multiprocessors);
  };
  std::ranges::rotate(tiles, std::ranges::find_if(tiles, fills_gpu));
  return tiles;
}

}  // namespace

bool build_attention_nest(ScheduleBuilder& builder) {
  const std::optional<AttentionStages> stages = find_attention_stages(builder.schedule);
  if (!stages || !stages->query_axis) return false;
  for (int64_t queries =
           builder.choose(stages->result, "queries", rank_query_tiles(builder, *stages));
       queries >= kFewestQueries; queries /= 2) {
    ScheduleBuilder trial = builder;
    AttentionBuilder attention(trial, *stages, queries);
    attention.run();
    if (!fits_in_shared_memory(trial.schedule, builder.target)) continue;
    attention.fetch_ahead();
    builder.schedule = std::move(trial.schedule);
    return true;
  }
  return false;
}

}  // namespace tilewright::gpu
