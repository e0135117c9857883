#include "autotune/space/explorer.h"

namespace tilewright {
namespace {

void rank(Choices::Config& config, const std::string& knob, size_t option) {
  if (option == 0) {
    config.erase(knob);
  } else {
    config[knob] = static_cast<int>(option);
  }
}

}  // namespace

void Explorer::move_to(const Choices& choices) {
  centre_ = choices;
  note(choices);
}

void Explorer::note(const Choices& choices) {
  for (const Choices::Knob& knobs : choices.knobs()) {
    const auto known = std::ranges::find(knobs_, knobs.name, &Choices::Knob::name);
    if (known == knobs_.end()) {
      knobs_.push_back(knobs);
    } else {
      known->options = std::max(known->options, knobs.options);
    }
  }
}

std::optional<Choices::Config> Explorer::neighbour() const {
  const Config centre = centre_.config();
  int most_options = 0;
  for (const auto& knob : centre_.knobs()) most_options = std::max(most_options, knob.options);
  for (int option = 0; option < most_options; ++option) {
    for (const Choices::Knob& knob : centre_.knobs()) {
      if (option >= knob.options) continue;
      Config config = centre;
      rank(config, knob.name, option);
      if (!tried_.contains(config)) return config;
    }
  }
  return std::nullopt;
}

std::vector<Choices::Config> Explorer::restructurings() const {
  std::vector<Config> configs;
  for (const Choices::Knob& knob : centre_.knobs()) {
    Config config = centre_.config();
    rank(config, knob.name, knob.rank == 0 ? 1 : 0);
    if (knob.is_structural && !tried_.contains(config)) configs.push_back(std::move(config));
  }
  return configs;
}

Choices::Config Explorer::mutant(Config parent) {
  for (bool goes_on = !knobs_.empty(); goes_on; goes_on = random_() % 2 == 0) {
    const Choices::Knob& knob = knobs_[random_() % knobs_.size()];
    const auto given = parent.find(knob.name);
    const size_t before = given == parent.end() ? 0 : given->second;
    const size_t option = draw_rank(knob.options - 1);
    rank(parent, knob.name, option < before ? option : option + 1);
  }
  return parent;
}

Choices::Config Explorer::child(const Config& mother, const Config& father) {
  Config config;
  for (const Choices::Knob& knob : knobs_) {
    const Config& parent = random_() % 2 == 0 ? mother : father;
    if (const auto given = parent.find(knob.name); given != parent.end()) config.insert(*given);
  }
  return config;
}

size_t Explorer::draw_rank(size_t count) {
  return std::min({random_() % count, random_() % count});
}

}  // namespace tilewright
