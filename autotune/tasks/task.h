// The search for one distinct kernel, and its records.
#pragma once

#include <memory>
#include <set>

#include "autotune/database/database.h"
#include "autotune/measure/compiled_schedule.h"
#include "autotune/search/population.h"

namespace tilewright::tuning {

/// A candidate that has been compiled.
struct BuiltCandidate : Candidate {
  CompiledSchedule compiled;
  /// The candidate's time over the default's.
  double relative = 1;
  TrialStatus status = TrialStatus::Timed;
  int failures = 0;
  /// Whether an earlier session chose it.
  bool is_inherited = false;
};

using CandidatePtr = std::shared_ptr<BuiltCandidate>;

class Task {
 public:
  /// Builds the default schedule, and the `recorded` one. A task with a fixed schedule has no
  /// other.
  Task(const Program& original, RecordKey key_of_records, const std::optional<Schedule>& recorded,
       bool has_fixed_schedule, const TuneOptions& options);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// Any number of threads may call it. Returns null if the candidate cannot be built.
  [[nodiscard]] CandidatePtr build(const Candidate& candidate) const;

  [[nodiscard]] Record trial_record(const Candidate& candidate, TrialStatus status,
                                    double relative) const;
  [[nodiscard]] Record trial_record(const BuiltCandidate& candidate) const {
    return trial_record(candidate, candidate.status, candidate.relative);
  }

  /// Puts `winner` in the place of the best.
  void promote(const CandidatePtr& winner);
  /// Writes the best schedule, unless the database has it.
  void record_best(Database& database);

  [[nodiscard]] double default_seconds() const { return seconds / best->relative; }

  /// The kernel without the model's names, so that its steps and configs fit every use.
  const Program kernel;
  const RecordKey record_key;
  const bool is_fixed;

  CandidatePtr untuned;
  CandidatePtr best;
  /// The time of the best candidate when it last ran, or 0 before that.
  double seconds = 0;
  double build_seconds = 0;
  int trials = 0;
  size_t trials_since_gain = 0;

  /// A task with a fixed schedule has no population.
  std::optional<Population> population;
  /// The candidates that are built already, and wait for re-measurement.
  std::vector<CandidatePtr> shortlist;
  /// The codes that have been re-measured.
  std::set<uint64_t> remeasured;

 private:
  [[nodiscard]] CandidatePtr build_or_throw(const Candidate& candidate) const;

  Program original_;
  const TuneOptions& options_;
  bool is_recorded_ = false;
  double relative_at_gain_ = 1;
};

}  // namespace tilewright::tuning
