// Cutting a reduction in two, so that its parts can run side by side.
//
//   total[i] = sum[k: 1000](x[i, k])
//     =>
//   partial[k_part: 4, i] = sum[k: 250](x[i, k_part * 250 + k])
//   total[i] = sum[k_part: 4](partial[k_part, i])
#pragma once

#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// Cuts reduced axis number `axis` of `stage`. Returns the partial stages, and last the new
/// definition of `stage`. A reducer of tuples gets one partial stage for each member: `name` for
/// the first, then NAME_1 and so on. Each part of a scatter updates a copy of its own, and
/// NAME_total combines them.
std::vector<Stage> factor_reduction(const Stage& stage, size_t axis, int64_t factor,
                                    const std::string& name);

}  // namespace tilewright
