// A choice that spans kernels. A pass lists the options and guesses the best. The tuner tries the
// others, and a later compilation replays what won.
#pragma once

#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

struct Knob {
  /// One word. Tuning records hold it and the options, so their spelling must not change.
  std::string topic;
  /// The best guess first.
  std::vector<std::string> options;
  /// The option that leaves the graph as it would be without the pass. A plan record that lacks the
  /// topic is older than the pass, and gets this option, so that its kernels still exist.
  std::string off;
  /// The computed stages that it is about. Places where they are alike share the knob.
  std::vector<const Stage*> subjects;
  /// Whether it makes sense to take one option everywhere at once.
  bool suits_all = false;
  /// The names of stages that take the subjects' place under some option.
  std::vector<std::string> successors = {};
};

}  // namespace tilewright
