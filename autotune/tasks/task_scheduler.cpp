#include "autotune/tasks/task_scheduler.h"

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
/// The time to lower and time a candidate, however quick it is to build.
constexpr double kTrialSeconds = 0.02;

}  // namespace

std::vector<size_t> schedule_trials(const std::vector<TaskStatistics>& kernels, size_t count) {
  double model_seconds = 0;
  double best_rate = 1;
  for (const TaskStatistics& kernel : kernels) {
    model_seconds += kernel.seconds;
    if (kernel.seconds > 0) best_rate = std::max(best_rate, kernel.operations / kernel.seconds);
  }
  std::vector<size_t> counts(kernels.size());
  std::priority_queue<std::pair<double, size_t>> gains;
  const auto offer = [&](size_t i) {
    const TaskStatistics& kernel = kernels[i];
    const double at_best_rate = (1 - kLeastHeadroom) * kernel.operations / best_rate;
    const auto after = [&](size_t trials) {
      return kEarlyTrials + static_cast<double>(trials + counts[i]);
    };
    const double gain = (kernel.seconds - at_best_rate) * kEarlyTrials / after(kernel.trials) /
                        after(kernel.trials_since_gain);
    if (counts[i] < kernel.room && gain > kLeastGain * model_seconds) {
      gains.emplace(gain / (kernel.build_seconds + kTrialSeconds), i);
    }
  };
  for (size_t i = 0; i < kernels.size(); ++i) offer(i);
  for (; count > 0 && !gains.empty(); --count) {
    const size_t winner = gains.top().second;
    gains.pop();
    ++counts[winner];
    offer(winner);
  }
  return counts;
}

}  // namespace tilewright::tuning
