// Where two plans of a model differ.
//
//   before:  a  b  c    d  e  f          Changing how `b` stores its result also changes `c`, which
//   after:   a  b' c'   d  ef            reads it. So the two stand or fall together, and the cost
//               '---'      '--'          of converting layouts is in their time.
#pragma once

#include "autotune/tasks/plan_instance.h"

namespace tilewright::tuning {

/// Kernels that can be exchanged for each other, whatever happens in other regions.
struct Region {
  /// Positions in each plan, in order.
  std::vector<size_t> before;
  std::vector<size_t> after;
  /// The keys of the knobs whose options make the difference.
  std::vector<std::string> knobs;
};

std::vector<Region> find_regions(const PlanInstance& before, const PlanInstance& after);

/// Returns `config`, but with the options of `other` at the region's knobs.
PlanConfig with_region(PlanConfig config, const Region& region, const PlanConfig& other);

}  // namespace tilewright::tuning
