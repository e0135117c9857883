// Makes new configs for one kernel's schedule space, by mutation and crossover, each of them once.
#pragma once

#include <optional>
#include <random>
#include <set>
#include <vector>

#include "schedules/choices.h"

namespace tilewright {

class Explorer {
 public:
  using Config = Choices::Config;

  explicit Explorer(uint64_t seed) : random_(seed) {}

  /// Makes `choices` the centre.
  void move_to(const Choices& choices);
  /// Learns which knobs there are from the choices that made a schedule.
  void note(const Choices& choices);
  /// Returns false if the config has been claimed before.
  bool claim(const Config& config) { return tried_.insert(config).second; }

  /// An unclaimed config that differs from the centre in one knob, the better guesses first.
  [[nodiscard]] std::optional<Config> neighbour() const;
  /// The unclaimed configs that differ from the centre in taking the other guess at one structural
  /// knob.
  [[nodiscard]] std::vector<Config> restructurings() const;
  /// `parent` with a few knobs changed at random.
  Config mutant(Config parent);
  /// Takes each knob's option from either parent.
  Config child(const Config& mother, const Config& father);

  /// A number in [0, count). It is the smaller of two draws, which favours the front of a ranking.
  size_t draw_rank(size_t count);
  std::mt19937_64& random() { return random_; }

 private:
  std::mt19937_64 random_;
  Choices centre_;
  /// The knobs seen so far, each with the most options that it has had.
  std::vector<Choices::Knob> knobs_;
  std::set<Config> tried_;
};

}  // namespace tilewright
