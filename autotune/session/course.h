// One plan of the model, ready to be timed.
#pragma once

#include "autotune/plans.h"
#include "autotune/session/task.h"
#include "autotune/testbed.h"

namespace tilewright::tuning {

struct Course {
  Course(Picks wanted, PlanOutline planned, std::vector<Task*> task_of_each,
         std::shared_ptr<Worker> worker);
  Course(const Course&) = delete;
  Course& operator=(const Course&) = delete;

  /// One run with the best schedules, and with the default ones.
  [[nodiscard]] double seconds() const;
  [[nodiscard]] double default_seconds() const;
  [[nodiscard]] const std::string& pick(const Fork& fork) const;

  const PlanOutline outline;
  /// Only those that the plan has a fork and an option for.
  Picks picks;
  /// For each kernel.
  const std::vector<Task*> tasks;
  /// The distinct tasks in order of first use, and the positions of each.
  std::vector<Task*> distinct;
  std::unordered_map<const Task*, std::vector<size_t>> uses;
  Testbed testbed;
};

/// A contender for each kernel of a course.
struct Lineup {
  /// The best of each task, or another of its members.
  explicit Lineup(Course& on, ContenderPtr Task::* member = &Task::best);

  void enter(const Task& task, const ContenderPtr& contender);

  Course* course;
  std::vector<ContenderPtr> contenders;
};

}  // namespace tilewright::tuning
