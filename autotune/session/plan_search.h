// The search for the plan: the choices that span kernels. A rival plan differs in several regions
// at once, each of which is timed in place, checked, and kept or dropped on its own.
#pragma once

#include "autotune/session/heats.h"
#include "autotune/session/moves.h"

namespace tilewright::tuning {

class PlanSearch {
 public:
  /// Starts from the recorded plan.
  PlanSearch(Session& session, Heats& heats);

  /// The plan that is ahead.
  [[nodiscard]] Course& course() { return *course_; }
  /// The default plan's time over that one's, both with default schedules.
  [[nodiscard]] double gain() const { return gain_; }

  /// Tries one rival, and ends before the moment `until`. False if there is none left.
  bool contest(bool may_tune, double until);

  /// Changes to another plan, and records it after the schedules that it needs.
  void adopt(const Picks& picks);
  /// Records the plan anew, with the model's time over its untuned time.
  void record(double relative);

 private:
  Picks winning_picks(Course& rival, const Moves& moves, double until);

  Session& session_;
  Heats& heats_;
  PlanRecord record_;
  std::unique_ptr<Course> course_;
  double gain_ = 1;
};

}  // namespace tilewright::tuning
