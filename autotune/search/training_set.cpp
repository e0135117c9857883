#include "autotune/search/training_set.h"

#include <limits>

namespace tilewright::tuning {
namespace {

/// A candidate that failed is as bad as any.
constexpr double kFailure = 100;

/// The latest trial of each code. They are in the order of a hash, so any part is a fair sample.
using Trials = std::map<uint64_t, const TrialRecord*>;

TrainingSet training_set_of(const Trials& trials) {
  TrainingSet kernel;
  for (const auto& [code, trial] : trials) {
    if (trial->config.empty()) kernel.of_default = trial->features;
    const bool is_timed = trial->status == TrialStatus::Timed;
    kernel.samples.push_back({trial->features, is_timed ? trial->relative : kFailure});
  }
  return kernel;
}

}  // namespace

std::vector<TrainingSet> choose_training_sets(const std::vector<Record>& trials,
                                              const Target& target,
                                              const std::vector<Features>& wanted,
                                              size_t most_samples) {
  std::map<std::string, Trials> by_kernel;
  for (const Record& record : trials) {
    const auto& trial = std::get<TrialRecord>(record.body);
    if (record.record_key.target != target.name || record.record_key.threads != target.threads)
      continue;
    if (!trial.features.empty()) by_kernel[record.record_key.digest][trial.code] = &trial;
  }
  std::multimap<double, TrainingSet> by_distance;
  size_t own_samples = 0;
  for (const auto& [key, latest] : by_kernel) {
    TrainingSet kernel = training_set_of(latest);
    if (kernel.of_default.empty()) continue;
    double nearest = std::numeric_limits<double>::max();
    for (const Features& each : wanted)
      nearest = std::min(nearest, distance(each, kernel.of_default));
    if (nearest == 0) own_samples += kernel.samples.size();
    by_distance.emplace(nearest, std::move(kernel));
  }

  std::vector<TrainingSet> chosen;
  size_t count = 0;
  for (auto& [nearest, kernel] : by_distance) {
    if (nearest > 0 && count >= most_samples) break;
    // If the wanted kernels alone have too many, each gives the same part of its own.
    const size_t size = kernel.samples.size();
    const size_t room =
        nearest == 0 ? (size * most_samples / own_samples) + 1 : most_samples - count;
    kernel.samples.resize(std::min(size, room));
    count += kernel.samples.size();
    chosen.push_back(std::move(kernel));
  }
  return chosen;
}

}  // namespace tilewright::tuning
