// Which other options to try next at a plan's forks.
#pragma once

#include "autotune/session/course.h"

namespace tilewright::tuning {

/// Picks that one rival plan tries together.
struct Moves {
  Picks picks;
  /// Whether the rival's kernels get some tuning before it is judged.
  bool are_tuned = false;
  /// Set if they are one option at all the forks of a topic: the name of that attempt.
  std::string sweep = {};
};

/// How `PlanRecord::attempts` names the attempt at one option.
std::string attempt_name(const std::string& fork, const std::string& option);

/// First every option is tried with default schedules: at all forks at once where that suits, and
/// then at forks that lie apart. If `may_tune`, those that came close are then tried again, tuned.
/// No picks if nothing is left.
Moves next_moves(const Course& course, const std::map<std::string, PlanRecord::Attempt>& attempts,
                 bool may_tune);

}  // namespace tilewright::tuning
