// The search for one distinct kernel, and its records.
#pragma once

#include <memory>
#include <set>

#include "autotune/candidate.h"
#include "autotune/database.h"
#include "autotune/search/population.h"

namespace tilewright::tuning {

/// A point that has been built.
struct Contender {
  Point point;
  Candidate candidate;
  /// Its time over the default's.
  double relative = 1;
  Verdict verdict = Verdict::Timed;
  int failures = 0;
  /// Whether an earlier session chose it.
  bool is_inherited = false;
};

using ContenderPtr = std::shared_ptr<Contender>;

class Task {
 public:
  /// Builds the default schedule, and the `recorded` one. A fixed one is the only one.
  Task(const Program& original, Subject subject_of_records, const std::optional<Schedule>& recorded,
       bool has_fixed_schedule, const TuneOptions& options);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// Any number of threads may call it. Null if the point cannot be built.
  [[nodiscard]] ContenderPtr build(const Point& point) const;

  [[nodiscard]] Record trial_record(const Point& point, Verdict verdict, double relative) const;
  [[nodiscard]] Record trial_record(const Contender& contender) const {
    return trial_record(contender.point, contender.verdict, contender.relative);
  }

  /// Puts `winner` in the place of the best.
  void promote(const ContenderPtr& winner);
  /// Writes the best schedule, unless the database has it.
  void record_best(Database& database);

  [[nodiscard]] double default_seconds() const { return seconds / best->relative; }

  /// Without the model's names, so that its steps and answers fit every use.
  const Program kernel;
  const Subject subject;
  const bool is_fixed;

  ContenderPtr untuned;
  ContenderPtr best;
  /// Of the best, when it last ran. 0 before that.
  double seconds = 0;
  double build_seconds = 0;
  int trials = 0;
  size_t trials_since_gain = 0;

  /// None if it is fixed.
  std::optional<Population> population;
  /// Built already, and waiting for a final.
  std::vector<ContenderPtr> hopefuls;
  /// The codes that have had their final.
  std::set<uint64_t> judged;

 private:
  [[nodiscard]] ContenderPtr build_or_throw(const Point& point) const;

  Program original_;
  const TuneOptions& options_;
  bool is_recorded_ = false;
  double relative_at_gain_ = 1;
};

}  // namespace tilewright::tuning
