// Predicts how a schedule's time compares with its kernel's default, with gradient-boosted trees.
//
// One model serves all kernels. It sees how a schedule's features differ from the default's, which
// carries over from one kernel to another, and the features themselves, which tell kernels apart.
#pragma once

#include <memory>
#include <vector>

#include "autotune/space/features.h"

namespace tilewright::tuning {

/// The timed trials of one kernel.
struct TrainingSet {
  struct Sample {
    Features features;
    /// The schedule's time over the default's.
    double relative;
  };

  Features of_default;
  std::vector<Sample> samples;
};

class CostModel {
 public:
  /// An untrained model.
  CostModel() = default;
  /// Trains on one thread. With too few samples it stays untrained.
  explicit CostModel(const std::vector<TrainingSet>& kernels);

  [[nodiscard]] bool is_trained() const { return booster_ != nullptr; }

  /// The logarithm of each candidate's time over the default's.
  [[nodiscard]] std::vector<double> predict(const Features& of_default,
                                            const std::vector<Features>& candidates) const;

 private:
  std::shared_ptr<void> booster_;
};

/// The mean difference between the features of two schedules.
double distance(const Features& a, const Features& b);

}  // namespace tilewright::tuning
