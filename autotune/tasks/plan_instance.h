// One plan of the model, ready to be timed.
#pragma once

#include "autotune/measure/model_runner.h"
#include "autotune/space/plans.h"
#include "autotune/tasks/task.h"

namespace tilewright::tuning {

struct PlanInstance {
  PlanInstance(PlanConfig wanted, PlanOutline planned, std::vector<Task*> task_of_each,
               std::shared_ptr<Worker> worker);
  PlanInstance(const PlanInstance&) = delete;
  PlanInstance& operator=(const PlanInstance&) = delete;

  /// The time of one run with the best schedules, and with the default ones.
  [[nodiscard]] double seconds() const;
  [[nodiscard]] double default_seconds() const;
  [[nodiscard]] const std::string& option_of(const PlanKnob& knob) const;

  const PlanOutline outline;
  /// The knobs of this plan that do not have their first option.
  PlanConfig config;
  /// The task of each kernel.
  const std::vector<Task*> tasks;
  /// The distinct tasks in order of first use, and the positions of each.
  std::vector<Task*> distinct;
  std::unordered_map<const Task*, std::vector<size_t>> uses;
  ModelRunner runner;
};

/// A built candidate for each kernel of a plan.
struct Assignment {
  /// Takes the best candidate of each task, or the one that `member` names.
  explicit Assignment(PlanInstance& on, CandidatePtr Task::* member = &Task::best);

  void enter(const Task& task, const CandidatePtr& candidate);

  PlanInstance* instance;
  std::vector<CandidatePtr> candidates;
};

}  // namespace tilewright::tuning
