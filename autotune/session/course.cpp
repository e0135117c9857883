#include "autotune/session/course.h"

namespace tilewright::tuning {

Course::Course(Picks wanted, PlanOutline planned, std::vector<Task*> task_of_each,
               std::shared_ptr<Worker> worker)
    : outline(std::move(planned)),
      tasks(std::move(task_of_each)),
      testbed(outline.kernels, std::move(worker), outline.views) {
  for (const Fork& fork : outline.forks) {
    auto entry = wanted.extract(fork.key);
    if (entry && contains(std::span(fork.options).subspan(1), entry.mapped())) {
      picks.insert(std::move(entry));
    }
  }
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!uses.contains(tasks[i])) distinct.push_back(tasks[i]);
    uses[tasks[i]].push_back(i);
  }
}

double Course::seconds() const {
  double total = 0;
  for (const Task* task : tasks) total += task->seconds;
  return total;
}

double Course::default_seconds() const {
  double total = 0;
  for (const Task* task : tasks) total += task->default_seconds();
  return total;
}

const std::string& Course::pick(const Fork& fork) const {
  const auto picked = picks.find(fork.key);
  return picked != picks.end() ? picked->second : fork.options.front();
}

Lineup::Lineup(Course& on, ContenderPtr Task::* member)
    : course(&on),
      contenders(map_each(on.tasks, [&](const Task* task) { return task->*member; })) {}

void Lineup::enter(const Task& task, const ContenderPtr& contender) {
  for (const size_t position : course->uses.at(&task)) contenders[position] = contender;
}

}  // namespace tilewright::tuning
