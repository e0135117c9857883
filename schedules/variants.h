// A kernel with symbolic sizes has a few schedules, and a call picks one by a test of its sizes:
//
//   if batch * length <= 1:        the schedule for one row, which streams the weights
//   else if batch * length <= 32:  the one for a few rows
//   else:                          ...
//
// Each is the schedule of the same kernel with other estimates, so spaces, the tuner and tuning
// records need not know of variants. All of them read one copy of the packed weights.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/lower.h"

namespace tilewright {

/// The sizes that one variant is scheduled for, and where it runs.
struct SizeClass {
  SizeValues estimates;
  /// It runs where this holds and the condition of no earlier class does. The last is `true`.
  Expr condition = true;
  /// The position of the sample that it stands for, if any.
  std::optional<size_t> sample = {};
};

/// From the smallest sizes to the largest: one row, a few, many, and each of `samples`.
std::vector<SizeClass> size_classes(const Program& kernel, const std::vector<SizeValues>& samples);

/// `kernel` with the packing of its weights decided, if it has symbolic sizes. That is the packing
/// of the default schedule for many rows, which suits few rows nearly as well as any other.
Program with_common_packing(Program kernel, const Target& target);

struct Variant {
  Expr condition;
  /// In the terms of the kernel itself.
  Schedule schedule;
};

/// The default schedule of `kernel`, chosen as if its sizes had these estimates.
Schedule default_schedule_at(const Program& kernel, const SizeValues& estimates,
                             const Target& target, std::string* warning = nullptr);

/// One function that runs the first variant whose condition holds.
Lowered lower_variants(const std::vector<Variant>& variants, const std::string& name);

}  // namespace tilewright
