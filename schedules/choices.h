// A point in a schedule space.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/support.h"

namespace tilewright {

/// A space is a function that offers named knobs, each with its options ranked best guess first. A
/// config gives the rank of each knob's option. A knob that it leaves out takes the first, so the
/// empty config gives the default schedule, and a tuner explores by changing one knob at a time.
class Choices {
 public:
  using Config = std::map<std::string, int>;

  struct Knob {
    std::string name;
    int options;
    int rank;
    bool is_structural = false;
  };

  Choices() = default;
  explicit Choices(Config config) : config_(std::move(config)) {}
  /// Takes any option of each knob, with equal chances.
  static Choices at_random(uint64_t seed) {
    Choices choices;
    choices.seed_ = seed;
    return choices;
  }

  template <typename Option>
  Option pick(const std::string& name, const std::vector<Option>& ranked) {
    const int options = static_cast<int>(ranked.size());
    const auto given = config_.find(name);
    int rank = given == config_.end() ? 0 : std::min(given->second, options - 1);
    if (seed_) rank = static_cast<int>(mix_hash(*seed_, knobs_.size()) % ranked.size());
    if (options > 1) knobs_.push_back({name, options, rank});
    return ranked.at(rank);
  }

  /// For a knob that decides what is stored, and where, and not how one nest is tiled. A wrong
  /// guess there costs the most, so a tuner tries these first.
  template <typename Option>
  Option pick_structure(const std::string& name, const std::vector<Option>& ranked) {
    Option option = pick(name, ranked);
    if (ranked.size() > 1) knobs_.back().is_structural = true;
    return option;
  }

  [[nodiscard]] const std::vector<Knob>& knobs() const { return knobs_; }

  /// The options that were taken. First options are left out, so that each point has one spelling.
  [[nodiscard]] Config config() const {
    Config config;
    for (const Knob& knob : knobs_) {
      if (knob.rank != 0) config[knob.name] = knob.rank;
    }
    return config;
  }

 private:
  Config config_;
  std::optional<uint64_t> seed_;
  std::vector<Knob> knobs_;
};

}  // namespace tilewright
