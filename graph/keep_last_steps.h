// Where only the last step of a scan's state is read, has the scan's kernel copy that step out. The
// state then never leaves the kernel, which keeps two steps of it in place of all.
//
//   let state[t: T, j] = scan[t](...)             let state[t: T, j] = scan[t](...)
//   output y[j] = state[T - 1, j]          =>     let state_last[t: 1, j] = state[T - 1, j]
//                                                 output y[j] = state_last[0, j]
#pragma once

#include "graph/pass_options.h"

namespace tilewright {

/// Each copy directly follows its state.
void keep_last_steps(Graph& graph, const PassOptions& options);

}  // namespace tilewright
