#include "schedules/gpu/transposing_nest.h"

#include <algorithm>

#include "schedules/gpu/accesses.h"
#include "schedules/gpu/tile_loops.h"

namespace tilewright::gpu {
namespace {

constexpr int64_t kTile = 32;
constexpr int64_t kThreads = 256;
constexpr int64_t kShortestSide = 12;
constexpr int kBankBytes = 4;

}  // namespace

bool build_transposing_nest(ScheduleBuilder& builder, const std::string& root) {
  const ScheduledStage whole = builder.stage(root);
  const Stage& stage = whole.stage;
  const std::optional<Load> read = main_read(stage);
  const std::optional<int> written = innermost_axis(stage);
  if (stage.as<Map>() == nullptr || !read || !written || stage.layout.inner_block() ||
      builder.schedule.step_loop_around(*builder.schedule.find(root)) ||
      !builder.helpers_of(root).empty())
    return false;
  const std::vector<Var> axes = stage.axes();
  const int rank = stage.tensor.rank();
  const auto along = static_cast<int>(
      std::ranges::find(axes, contiguous_var(builder.schedule, *read)) - axes.begin());
  if (along == rank || along == *written || !uses(*read, axes[*written]) ||
      std::min(estimate(axes[along].extent()), estimate(axes[*written].extent())) < kShortestSide ||
      !builder.choose(root, "transpose", std::vector{true, false}))
    return false;

  const std::string tile = fresh_stage_name(builder.schedule, root + "_tile");
  builder.schedule.apply(steps::CacheWrite{root, tile});
  builder.done.insert(tile);
  // Rows that are one bank too long let a column lie in all the banks.
  const int64_t pitch = kTile + std::max(kBankBytes / byte_size(stage.tensor.type()), 1);
  builder.schedule.apply(steps::SetLayout{tile, Layout::blocked(rank, along, pitch).parts(rank)});

  StageLoops loops(builder.schedule, root);
  Names blocks = spatial_loops(whole);
  const auto split = [&](int axis) {
    return loops.split_off(*std::ranges::find(blocks, whole.axis_names[axis]), kTile, "tile");
  };
  const Names inner{split(along), split(*written)};
  loops.move_inside(chain({blocks, inner}));
  builder.bind(loops, blocks, steps::Bind::To::Blocks);
  spread_over_tile(builder, loops, {inner[0]}, inner[1], 1, kThreads);

  builder.schedule.apply(steps::ComputeAt{tile, loops[blocks.back()]});
  StageLoops own(builder.schedule, tile);
  spread_over_tile(builder, own, {whole.axis_names[*written]}, whole.axis_names[along], 1,
                   kThreads);
  return true;
}

}  // namespace tilewright::gpu
