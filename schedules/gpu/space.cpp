#include "schedules/gpu/space.h"

#include <algorithm>

#include "schedules/common/inlining.h"
#include "schedules/common/shared_packing.h"
#include "schedules/gpu/element_nest.h"
#include "schedules/gpu/matrix_nest.h"
#include "schedules/gpu/row_nest.h"

namespace tilewright {
namespace {

using gpu::ScheduleBuilder;

/// A warp that reduces more than this alone leaves the rest of a GPU waiting, unless it has
/// company.
constexpr double kLongReduction = 4096;
constexpr int64_t kEnoughWarps = 1024;

void factor_long_reductions(ScheduleBuilder& builder) {
  for (const ScheduledStage& stage : std::vector(builder.schedule.stages())) {
    if (stage.stage.as<Reduce>() == nullptr || builder.done.contains(stage.name)) continue;
    const int64_t results = estimate(element_count(stage.stage.tensor.shape()));
    if (results == 0 || 4 * results > kEnoughWarps ||
        gpu::reduction_length(stage.stage) <= kLongReduction ||
        builder.schedule.step_loop_around(stage))
      continue;
    const std::vector<Var> reduced = stage.stage.reduced_axes();
    const auto axis = std::ranges::max_element(
        reduced, {}, [](const Var& each) { return estimate(each.extent()); });
    const auto parts =
        std::min(kEnoughWarps / results,
                 static_cast<int64_t>(4 * gpu::reduction_length(stage.stage) / kLongReduction));
    if (!builder.choose(stage.name, "rfactor", std::vector{true, false})) continue;
    const std::string& loop =
        stage.axis_names[stage.stage.tensor.rank() + (axis - reduced.begin())];
    const int64_t factor =
        std::min(ceil_div(estimate(axis->extent()), parts), steps::Split::kLargestFactor);
    builder.schedule.apply(steps::RFactor{
        {stage.name, loop}, factor, fresh_stage_name(builder.schedule, stage.name + "_parts")});
  }
}

}  // namespace

Schedule gpu_schedule(const Program& kernel, const Target& target, Choices& choices) {
  ScheduleBuilder builder{with_shared_packing(kernel), target, choices};
  const std::vector<gpu::Product> products = gpu::make_products(builder);
  inline_maps(builder.schedule, choices, builder.done, /*are_copies_dear=*/true);
  factor_long_reductions(builder);
  while (const ScheduledStage* next = last_left(builder.schedule, builder.done)) {
    const std::string name = *builder.done.insert(next->name).first;
    if (element_count(next->stage.tensor.shape()) == 0) continue;
    const auto is_built_in = [&](const gpu::Product& product) {
      return gpu::build_matrix_nest(builder, product, name);
    };
    if (std::ranges::any_of(products, is_built_in) || gpu::build_row_nest(builder, name)) continue;
    gpu::build_element_nest(builder, name);
  }
  for (const gpu::Product& product : products) gpu::finish_product(builder, product);
  return std::move(builder.schedule);
}

}  // namespace tilewright
