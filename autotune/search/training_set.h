// Choosing the trials that the cost model learns from.
#pragma once

#include <vector>

#include "autotune/database/record.h"
#include "autotune/search/cost_model.h"

namespace tilewright::tuning {

/// Picks about `most_samples` of the `trials` for `target`: first those of the kernels that are
/// most like the ones whose default schedules have the features `wanted`.
std::vector<TrainingSet> choose_training_sets(const std::vector<Record>& trials,
                                              const Target& target,
                                              const std::vector<Features>& wanted,
                                              size_t most_samples);

}  // namespace tilewright::tuning
