#include "schedules/gpu/space.h"

#include <algorithm>

#include "schedules/common/inlining.h"
#include "schedules/common/shared_packing.h"
#include "schedules/gpu/attention_nest.h"
#include "schedules/gpu/element_nest.h"
#include "schedules/gpu/matrix_nest.h"
#include "schedules/gpu/reductions.h"
#include "schedules/gpu/row_nest.h"
#include "schedules/gpu/transposing_nest.h"

namespace tilewright {

Schedule gpu_schedule(const Program& kernel, const Target& target, Choices& choices) {
  gpu::ScheduleBuilder builder{with_shared_packing(kernel), target, choices};
  if (gpu::build_attention_nest(builder)) return std::move(builder.schedule);
  const std::vector<gpu::Product> products = gpu::make_products(builder);
  inline_maps(builder.schedule, choices, builder.done, /*are_copies_dear=*/true);
  for (const gpu::Product& product : products) {
    for (const std::string& copy : product.copies) builder.done.erase(copy);
  }
  gpu::prepare_reductions(builder);
  while (const ScheduledStage* next = last_left(builder.schedule, builder.done)) {
    const std::string name = *builder.done.insert(next->name).first;
    if (element_count(next->stage.tensor.shape()) == 0) continue;
    const auto is_built_in = [&](const gpu::Product& product) {
      return gpu::build_matrix_nest(builder, product, name);
    };
    if (std::ranges::any_of(products, is_built_in) || gpu::build_row_nest(builder, name) ||
        gpu::build_transposing_nest(builder, name))
      continue;
    gpu::build_element_nest(builder, name);
  }
  for (const gpu::Product& product : products) gpu::finish_product(builder, product);
  return std::move(builder.schedule);
}

}  // namespace tilewright
