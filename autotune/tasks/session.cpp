#include "autotune/tasks/session.h"

#include "autotune/database/kernel_key.h"
#include "codegen/workers.h"

namespace tilewright::tuning {

Session::Session(const Plans& model, Database& records, const TuneOptions& settings)
    : plans(model),
      database(records),
      options(settings),
      budget(settings),
      measurer(budget, settings.target.threads) {}

std::unique_ptr<PlanInstance> Session::instantiate(const PlanConfig& config) {
  PlanOutline outline = plans.outline(config);
  std::vector<Task*> tasks = tasks_for(outline);
  return std::make_unique<PlanInstance>(config, std::move(outline), std::move(tasks),
                                        measurer.worker());
}

std::vector<Task*> Session::tasks_for(const PlanOutline& outline) {
  const std::vector<Program>& kernels = outline.kernels;
  std::vector<std::string> keys(kernels.size());
  for_each_in_parallel(kernels.size(), [&](size_t i) {
    keys[i] = digest(kernel_key(kernels[i]));
    if (outline.fixed.contains(i)) keys[i] += " " + kernels[i].outputs.back().name();
  });
  std::map<std::string, size_t> firsts;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (!tasks_.contains(keys[i])) firsts.emplace(keys[i], i);
  }
  const auto fresh = map_each(firsts, [&](const auto& first) {
    const size_t i = first.second;
    return std::pair(i, outline.fixed.contains(i) ? outline.fixed.at(i)
                                                  : database.find(kernels[i], options.target));
  });
  std::vector<std::unique_ptr<Task>> built(fresh.size());
  for_each_in_parallel(fresh.size(), [&](size_t job) {
    if (budget.is_spent()) throw Abandoned();
    const auto& [i, schedule] = fresh[job];
    built[job] = std::make_unique<Task>(kernels[i], record_key(keys[i]), schedule,
                                        outline.fixed.contains(i), options);
  });

  for (std::unique_ptr<Task>& task : built) tasks_[task->record_key.digest] = std::move(task);
  for (const Record& trial : std::span(database.trials()).first(learnt_)) {
    if (firsts.contains(trial.record_key.digest)) learn(*tasks_.at(trial.record_key.digest), trial);
  }
  record_trials({});
  std::vector<Record> defaults;
  for (const auto& [key, position] : firsts) {
    const Task& task = *tasks_.at(key);
    if (task.is_fixed || task.population->find(task.untuned->code) != nullptr) continue;
    defaults.push_back(task.trial_record(*task.untuned));
  }
  add_trials(std::move(defaults));
  return map_each(keys, [&](const std::string& key) { return tasks_.at(key).get(); });
}

void Session::add_trials(std::vector<Record> trials) {
  for (const Record& record : trials) {
    Task& task = *tasks_.at(record.record_key.digest);
    task.population->learn(std::get<TrialRecord>(record.body));
    ++task.trials;
    ++task.trials_since_gain;
    ++status.trials;
  }
  record_trials(std::move(trials));
}

void Session::record_trials(std::vector<Record> trials) {
  for (const Record& record : trials) {
    const TrialStatus outcome = std::get<TrialRecord>(record.body).status;
    if (outcome != TrialStatus::Timed) ++status.failures[outcome];
  }
  database.record(std::move(trials));
  for (; learnt_ < database.trials().size(); ++learnt_) {
    const Record& trial = database.trials()[learnt_];
    if (const auto task = tasks_.find(trial.record_key.digest); task != tasks_.end()) {
      learn(*task->second, trial);
    }
  }
}

void Session::learn(Task& task, const Record& record) {
  if (record.record_key != task.record_key || task.is_fixed) return;
  if (task.population->learn(std::get<TrialRecord>(record.body))) ++status.earlier_trials;
}

void Session::record_schedules(const PlanInstance& instance) {
  for (Task* task : instance.distinct) task->record_best(database);
}

}  // namespace tilewright::tuning
