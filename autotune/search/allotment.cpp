#include "autotune/search/allotment.h"

#include <algorithm>
#include <queue>

namespace tilewright::tuning {
namespace {

/// Gains come early. After this many trials, the next is half as likely to gain, and half as much.
constexpr double kEarlyTrials = 8;
/// Even the kernel with the best rate is taken to be this far from the limit.
constexpr double kLeastHeadroom = 0.15;
/// A kernel has converged once a trial is not expected to gain this share of the model's time.
constexpr double kLeastGain = 1e-6;
/// Lowering and timing a candidate, however quick it is to build.
constexpr double kTrialSeconds = 0.02;

}  // namespace

std::vector<size_t> allot_trials(const std::vector<Prospect>& kernels, size_t count) {
  double model_seconds = 0;
  double best_rate = 1;
  for (const Prospect& kernel : kernels) {
    model_seconds += kernel.seconds;
    if (kernel.seconds > 0) best_rate = std::max(best_rate, kernel.operations / kernel.seconds);
  }
  std::vector<size_t> allotted(kernels.size());
  std::priority_queue<std::pair<double, size_t>> bids;
  const auto bid = [&](size_t i) {
    const Prospect& kernel = kernels[i];
    const double at_best_rate = (1 - kLeastHeadroom) * kernel.operations / best_rate;
    const auto after = [&](size_t trials) {
      return kEarlyTrials + static_cast<double>(trials + allotted[i]);
    };
    const double gain = (kernel.seconds - at_best_rate) * kEarlyTrials / after(kernel.trials) /
                        after(kernel.trials_since_gain);
    if (allotted[i] < kernel.room && gain > kLeastGain * model_seconds) {
      bids.emplace(gain / (kernel.build_seconds + kTrialSeconds), i);
    }
  };
  for (size_t i = 0; i < kernels.size(); ++i) bid(i);
  for (; count > 0 && !bids.empty(); --count) {
    const size_t winner = bids.top().second;
    bids.pop();
    ++allotted[winner];
    bid(winner);
  }
  return allotted;
}

}  // namespace tilewright::tuning
