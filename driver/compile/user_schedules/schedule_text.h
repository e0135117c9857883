// The schedules that a build used, as blocks to paste into a kernel file.
//
//   # kernel 0: y_sum, y
//   schedule y {
//     split(y.j, 8) -> j_o, j_i
//     compute_at(y_sum, y.j_o)
//   }
//
// Pasting all the blocks gives the very same kernels. So beside its steps, a block states what the
// graph had decided: which stages are in the kernel, and their layouts.
#pragma once

#include <string>

#include "driver/compile/build_model.h"

namespace tilewright {

std::string print_schedules(const Plan& plan, const Build& build);

}  // namespace tilewright
