// Proposes points of one kernel's schedule space, each of them once.
#pragma once

#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_set>

#include "ir/target.h"
#include "schedules/choices.h"
#include "schedules/schedule.h"

namespace tilewright {

struct Proposal {
  Choices choices;
  Schedule schedule;
};

class Explorer {
 public:
  using Answers = Choices::Answers;

  /// `kernel` and `target` must outlive it.
  Explorer(const Program& kernel, const Target& target, uint64_t seed)
      : kernel_(kernel), target_(target), random_(seed) {}

  /// Walks the space with no cost model: the default, its neighbours, and then their mutants. Never
  /// the same steps twice, and none once it finds nothing new.
  std::optional<Proposal> next();

  /// Makes `choices` the centre.
  void move_to(const Choices& choices);
  /// Learns which questions there are from a point that has been built.
  void note(const Choices& choices);
  /// False if the point has been claimed before.
  bool claim(const Answers& answers) { return tried_.insert(answers).second; }

  /// An unclaimed point that differs from the centre in one answer, the better guesses first.
  [[nodiscard]] std::optional<Answers> neighbour() const;
  /// `parent` with a few answers changed at random.
  Answers mutant(Answers parent);
  /// Each answer from either parent.
  Answers child(const Answers& mother, const Answers& father);

  /// In [0, count). The smaller of two draws, which favours the front of a ranking.
  size_t draw_rank(size_t count);
  std::mt19937_64& random() { return random_; }

 private:
  const Program& kernel_;
  const Target& target_;
  std::mt19937_64 random_;
  Choices centre_;
  /// With the most options that each has had.
  std::vector<Choices::Question> questions_;
  std::set<Answers> tried_;
  std::unordered_set<std::string> schedules_;
};

}  // namespace tilewright
