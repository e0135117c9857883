// Shares out a round's trials among the kernels, by what each can be expected to gain.
#pragma once

#include <cstddef>
#include <vector>

namespace tilewright::tuning {

struct Prospect {
  /// In one run of the model, for all of its uses.
  double seconds = 0;
  double operations = 0;

  size_t trials = 0;
  size_t trials_since_gain = 0;
  /// What one candidate takes to build.
  double build_seconds = 0;
  /// The most trials that it can use now.
  size_t room = 0;
};

/// How many of at most `count` trials each kernel gets. None at all once they have converged.
std::vector<size_t> allot_trials(const std::vector<Prospect>& kernels, size_t count);

}  // namespace tilewright::tuning
