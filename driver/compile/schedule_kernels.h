// Gives each distinct kernel of a plan its schedules: the user's, else those on record, and default
// ones for the other sizes.
#pragma once

#include <vector>

#include "autotune/database/database.h"
#include "driver/compile/build_summary.h"
#include "driver/compile/identical_kernels.h"
#include "schedules/variants.h"

namespace tilewright {

/// In the terms of the first kernel of its group. A kernel of fixed sizes has one variant.
struct KernelSchedules {
  std::vector<Variant> variants;
  std::vector<ScheduleOrigin> origins;

  /// The position of the variant that runs at the estimated sizes.
  [[nodiscard]] size_t typical() const;
  [[nodiscard]] const Schedule& typical_schedule() const { return variants[typical()].schedule; }
};

/// One for each group. It notes in `summary` what became of the tuning records.
std::vector<KernelSchedules> schedule_kernels(const ModelPlan& plan,
                                              const IdenticalKernels& identical, Database& database,
                                              BuildSummary& summary);

/// `plan` with the packing decided for the first of each group of kernels that has variants.
ModelPlan with_common_packing(ModelPlan plan, const Target& target);

}  // namespace tilewright
