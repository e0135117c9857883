// Where two plans of a model differ.
//
//   before:  a  b  c    d  e  f          Changing how `b` stores its result also changes `c`, which
//   after:   a  b' c'   d  ef            reads it. So the two stand or fall together, and the cost
//   of
//               '---'      '--'          converting between layouts is in their time.
#pragma once

#include "autotune/session/course.h"

namespace tilewright::tuning {

/// Kernels that can be exchanged for each other, whatever happens in other regions.
struct Region {
  /// Positions in each plan, in order.
  std::vector<size_t> before;
  std::vector<size_t> after;
  /// The keys of the forks whose picks make the difference.
  std::vector<std::string> forks;
};

std::vector<Region> find_regions(const Course& before, const Course& after);

/// `picks`, but with those of `other` at the region's forks.
Picks with_region(Picks picks, const Region& region, const Picks& other);

}  // namespace tilewright::tuning
