// Proposes points of one kernel's schedule space, near the best one known.
//
// First it changes one answer at a time, the space's better guesses first. When those run out, it
// changes several at random.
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
  /// `kernel` and `target` must outlive it.
  Explorer(const Program& kernel, const Target& target, uint64_t seed)
      : kernel_(kernel), target_(target), random_(seed) {}

  /// The default first, and never the same steps twice. None once it finds nothing new.
  std::optional<Proposal> next();

  /// Makes `choices` the point around which to search.
  void move_to(const Choices& choices) { centre_ = choices.asked(); }

 private:
  [[nodiscard]] Choices::Answers centre_answers() const;
  [[nodiscard]] std::optional<Choices::Answers> untried_neighbour() const;
  Choices::Answers random_neighbour();

  const Program& kernel_;
  const Target& target_;
  std::mt19937_64 random_;
  std::vector<Choices::Question> centre_;
  std::set<Choices::Answers> tried_;
  std::unordered_set<std::string> schedules_;
};

}  // namespace tilewright
