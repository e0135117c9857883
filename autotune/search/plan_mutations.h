// Which other options to try next at a plan's knobs.
#pragma once

#include "autotune/tasks/plan_instance.h"

namespace tilewright::tuning {

/// The changes that one alternative plan tries together.
struct PlanMutation {
  PlanConfig config;
  /// Whether that plan's kernels get some tuning before it is judged.
  bool are_tuned = false;
  /// If the changes set all the knobs of a topic to one option, the name of that attempt.
  std::string sweep = {};
};

/// How `PlanRecord::attempts` names the attempt at one option.
std::string attempt_name(const std::string& knob, const std::string& option);

/// First every option is tried with default schedules: at all knobs at once where that suits, and
/// then at knobs that lie apart. If `may_tune`, those that came close are then tried again, tuned.
/// The result has no changes if nothing is left.
PlanMutation next_mutation(const PlanInstance& instance,
                           const std::map<std::string, PlanRecord::Attempt>& attempts,
                           bool may_tune);

}  // namespace tilewright::tuning
