// Lets a state that grows by concatenation, as a cache of keys and values does, stay where it is.
//
//   present[h, t, d] = select(t < P, past[h, t, d], fresh[h, t - P, d])
//
// All three get a layout with `t` outermost. Then `past` is the front of `present`, which no kernel
// has to compute: one writes the slices from P on, and readers find the whole in the variable.
#pragma once

#include "graph/graph.h"
#include "graph/pass_options.h"

namespace tilewright {

/// Kernels can write only at multiples of `alignment` bytes.
void append_in_place(Graph& graph, const ScheduleConstraints& constraints, int64_t alignment);

}  // namespace tilewright
