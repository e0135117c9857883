// A thread for each element, or for a short vector of them. Neighbouring threads write neighbouring
// memory. This nest suits any stage, so it is also the last resort.
//
//   blocks, threads over the elements in the order of their layout:
//     windows and other reductions for the thread's vector, in registers
//     vectorized lanes: the stage's value
//
// A scatter, a sort or a scan gets a thread for each slice that is independent of the others. Where
// those are few, the rows of a scatter are dealt out to further threads.
#pragma once

#include "schedules/gpu/schedule_builder.h"

namespace tilewright::gpu {

void build_element_nest(ScheduleBuilder& builder, const std::string& root);

/// Computes the helpers of the stage that `site` belongs to inside that loop over threads.
void attach_to_threads(ScheduleBuilder& builder, const LoopName& site);

}  // namespace tilewright::gpu
