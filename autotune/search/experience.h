// Choosing the trials that the cost model learns from.
#pragma once

#include <vector>

#include "autotune/records/record.h"
#include "autotune/search/cost_model.h"

namespace tilewright::tuning {

/// Of the `trials` for `target`, about `most_samples`: first those of the kernels that are most
/// like the ones whose default schedules have the features `wanted`.
std::vector<Experience> gather_experience(const std::vector<Record>& trials, const Target& target,
                                          const std::vector<Features>& wanted, size_t most_samples);

}  // namespace tilewright::tuning
