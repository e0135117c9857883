// The search for the plan: the choices that span kernels. An alternative plan differs in several
// regions at once, each of which is timed in place, checked, and kept or dropped on its own.
#pragma once

#include "autotune/search/plan_mutations.h"
#include "autotune/search/screening.h"

namespace tilewright::tuning {

class PlanSearch {
 public:
  /// Starts from the recorded plan.
  PlanSearch(Session& session, Screening& screening);

  /// The plan that is ahead.
  [[nodiscard]] PlanInstance& instance() { return *instance_; }
  /// The default plan's time over that of the plan that is ahead, both with default schedules.
  [[nodiscard]] double gain() const { return gain_; }

  /// Tries one alternative plan, and ends before the moment `until`. Returns false if there is none
  /// left.
  bool try_alternative(bool may_tune, double until);

  /// Changes to another plan, and records it after the schedules that it needs.
  void adopt(const PlanConfig& config);
  /// Records the schedules and the plan, with the model's time over its untuned time if that is
  /// known.
  void record(std::optional<double> relative = {});

 private:
  PlanConfig winning_config(PlanInstance& alternative, const PlanMutation& mutation, double until);

  Session& session_;
  Screening& screening_;
  PlanRecord record_;
  std::unique_ptr<PlanInstance> instance_;
  double gain_ = 1;
};

}  // namespace tilewright::tuning
