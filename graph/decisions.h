// Choices that span kernels. A pass lists the options, and whoever runs it may know better than
// its first guess: the tuner tries the others, and a compile replays what won.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

struct Decision {
  /// One word. Tuning records hold it and the options, so their spelling must not change.
  std::string topic;
  /// The best guess first.
  std::vector<std::string> options;
  /// The computed stages that it is about. Places where they are alike get the same answer.
  std::vector<const Stage*> subjects;
  /// Whether it makes sense to take one option everywhere at once.
  bool suits_all = false;
  /// The names of stages that take the subjects' place under some option.
  std::vector<std::string> successors = {};
};

/// Returns one of the options. Null stands for always the first.
using Decider = std::function<std::string(const Decision&)>;

inline std::string decide(const Decider& decider, const Decision& decision) {
  return decider && decision.options.size() > 1 ? decider(decision) : decision.options.front();
}

}  // namespace tilewright
