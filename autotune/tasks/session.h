// What the parts of a tuning session share: its time, its worker, its tasks and their records.
#pragma once

#include "autotune/measure/measurer.h"
#include "autotune/space/plans.h"

namespace tilewright::tuning {

class Session {
 public:
  Session(const Plans& model, Database& records, const TuneOptions& settings);

  /// Plans the model, and builds the kernels that are new.
  std::unique_ptr<PlanInstance> instantiate(const PlanConfig& config);

  /// Counts trials that this session has made, and records them.
  void add_trials(std::vector<Record> trials);
  /// Records trials, new or revised, and learns all that the database has gained.
  void record_trials(std::vector<Record> trials);
  /// Gives each kernel of `instance` a record of its best schedule.
  void record_schedules(const PlanInstance& instance);

  [[nodiscard]] RecordKey record_key(const std::string& key) const {
    return {key, options.target.name, options.target.threads};
  }

  const Plans& plans;
  Database& database;
  const TuneOptions& options;
  Budget budget;
  Measurer measurer;
  /// The session's counts and times so far.
  TuneStatus status;

 private:
  std::vector<Task*> tasks_for(const PlanOutline& outline);
  void learn(Task& task, const Record& record);

  std::map<std::string, std::unique_ptr<Task>> tasks_;
  /// How many of the database's trials the tasks have learnt.
  size_t learnt_ = 0;
};

}  // namespace tilewright::tuning
