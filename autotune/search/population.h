// The search of one kernel's space, by evolution.
//
// Building a candidate takes several times as long as lowering it. So more are bred than are built:
// the offspring wait in a pool, the cost model ranks them afresh each round, and the best of them
// are parents too before they have been measured.
#pragma once

#include <unordered_map>

#include "autotune/explorer.h"
#include "autotune/records/record.h"
#include "autotune/search/cost_model.h"
#include "autotune/tune_options.h"

namespace tilewright::tuning {

/// A schedule, and what lowering it shows.
struct Point {
  Point(Proposal proposal, const Target& target);

  Choices choices;
  Schedule schedule;
  uint64_t code = 0;
  Features features;
  double size = 0;
};

/// None if the space's steps do not lower. Any number of threads may call it.
std::optional<Point> locate(const Program& kernel, const Target& target, Choices choices);

class Population {
 public:
  /// `kernel` and `target` must outlive it.
  Population(const Program& kernel, const Target& target, const Point& of_default, Search search,
             uint64_t seed, Share share = {});

  /// What to `locate` and `admit`, so that `count` points can be selected.
  std::vector<Choices> breed(size_t count);
  /// Drops one whose code has been seen before.
  void admit(std::optional<Point> point);
  /// Takes up to `count` points out of the pool.
  std::vector<Point> select(size_t count, const CostModel& model);

  /// A later trial of the same code replaces the earlier. Returns whether the code is new.
  bool learn(const TrialRecord& trial);
  void move_to(const Point& best) { explorer_.move_to(best.choices); }

  [[nodiscard]] const TrialRecord* find(uint64_t code) const;
  [[nodiscard]] const std::vector<TrialRecord>& trials() const { return trials_; }
  [[nodiscard]] bool is_exhausted() const;

 private:
  [[nodiscard]] std::vector<Choices::Answers> parents() const;
  [[nodiscard]] std::vector<double> scores(const CostModel& model) const;

  Search search_;
  Share share_;
  Explorer explorer_;
  Features of_default_;
  double most_size_;

  /// As the model ranked it last, best first; then the newcomers.
  std::vector<Point> pool_;
  std::vector<TrialRecord> trials_;
  std::unordered_map<uint64_t, size_t> positions_;
  std::unordered_set<uint64_t> codes_;
  /// Offspring in a row that were nothing new.
  int repeats_ = 0;
};

}  // namespace tilewright::tuning
