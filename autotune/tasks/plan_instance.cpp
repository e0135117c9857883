#include "autotune/tasks/plan_instance.h"

namespace tilewright::tuning {

PlanInstance::PlanInstance(PlanConfig wanted, PlanOutline planned, std::vector<Task*> task_of_each,
                           std::shared_ptr<Worker> worker)
    : outline(std::move(planned)),
      tasks(std::move(task_of_each)),
      runner(outline.kernels, std::move(worker), outline.views, outline.data) {
  for (const PlanKnob& knob : outline.knobs) {
    auto entry = wanted.extract(knob.key);
    if (entry && contains(std::span(knob.options).subspan(1), entry.mapped())) {
      config.insert(std::move(entry));
    }
  }
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!uses.contains(tasks[i])) distinct.push_back(tasks[i]);
    uses[tasks[i]].push_back(i);
  }
}

double PlanInstance::seconds() const {
  double total = 0;
  for (const Task* task : tasks) total += task->seconds;
  return total;
}

double PlanInstance::default_seconds() const {
  double total = 0;
  for (const Task* task : tasks) total += task->default_seconds();
  return total;
}

const std::string& PlanInstance::option_of(const PlanKnob& knob) const {
  const auto given = config.find(knob.key);
  return given != config.end() ? given->second : knob.options.front();
}

Assignment::Assignment(PlanInstance& on, CandidatePtr Task::* member)
    : instance(&on),
      candidates(map_each(on.tasks, [&](const Task* task) { return task->*member; })) {}

void Assignment::enter(const Task& task, const CandidatePtr& candidate) {
  for (const size_t position : instance->uses.at(&task)) candidates[position] = candidate;
}

}  // namespace tilewright::tuning
