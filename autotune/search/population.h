// The search of one kernel's space, by evolution.
//
// Building a candidate takes several times as long as lowering it. So more are bred than are built:
// the offspring wait in a pool, the cost model ranks them afresh each round, and the best of them
// are parents too before they have been measured.
#pragma once

#include <unordered_map>

#include <unordered_set>
#include "autotune/database/record.h"
#include "autotune/search/cost_model.h"
#include "autotune/space/explorer.h"
#include "autotune/tune_options.h"
#include "ir/target.h"
#include "schedules/schedule.h"

namespace tilewright::tuning {

/// A schedule from the space, and what lowering it shows.
struct Candidate {
  Candidate(Choices chosen, Schedule steps, const Target& target);

  Choices choices;
  Schedule schedule;
  uint64_t code = 0;
  Features features;
  double size = 0;
};

/// Returns nothing if the space's steps do not lower. Any number of threads may call it.
std::optional<Candidate> make_candidate(const Program& kernel, const Target& target,
                                        Choices choices);

class Population {
 public:
  Population(const Candidate& of_default, Search search, uint64_t seed, Shard shard = {});

  /// Returns the choices to `make_candidate` and `admit`, so that `count` candidates can be
  /// selected.
  std::vector<Choices> breed(size_t count);
  /// Drops a candidate whose code has been seen before.
  void admit(std::optional<Candidate> candidate);
  /// Takes up to `count` candidates out of the pool.
  std::vector<Candidate> select(size_t count, const CostModel& model);

  /// A later trial of the same code replaces the earlier. Returns whether the code is new.
  bool learn(const TrialRecord& trial);
  void move_to(const Candidate& best) { explorer_.move_to(best.choices); }

  [[nodiscard]] const TrialRecord* find(uint64_t code) const;
  [[nodiscard]] const std::vector<TrialRecord>& trials() const { return trials_; }
  [[nodiscard]] bool is_exhausted() const;

 private:
  [[nodiscard]] std::vector<Choices::Config> parents() const;
  [[nodiscard]] std::vector<double> scores(const CostModel& model) const;

  Search search_;
  Shard shard_;
  Explorer explorer_;
  Features of_default_;
  double most_size_;

  /// The candidates that the cost model has ranked, best first, and then the newcomers.
  std::vector<Candidate> pool_;
  std::vector<TrialRecord> trials_;
  std::unordered_map<uint64_t, size_t> positions_;
  std::unordered_set<uint64_t> codes_;
  /// How many offspring in a row were nothing new.
  int duplicates_ = 0;
};

}  // namespace tilewright::tuning
