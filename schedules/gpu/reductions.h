// What is decided for reductions and scatters that are no products, before any nest is built: how
// their weights lie, and whether they are cut into parts to give the GPU enough threads.
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

void prepare_reductions(ScheduleBuilder& builder);

}  // namespace tilewright::gpu
