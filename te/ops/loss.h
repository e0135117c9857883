// Losses for classification.
#pragma once

#include <optional>

#include "te/ops/operands.h"

namespace tilewright::ops {

/// The mean divides by the sum of the samples' weights.
enum class LossReduction : uint8_t { Mean, Sum, None };

struct LossOptions {
  /// One for each class.
  std::optional<Tensor> weights = {};
  /// A label whose samples count for nothing. It need not be a class.
  std::optional<int64_t> ignored = {};
  LossReduction reduction = LossReduction::Mean;
};

/// `log_probabilities` is [n, classes, rest...] and `labels` is [n, rest...]. A label that is no
/// class makes the call fail.
Tensor negative_log_likelihood(const Tensor& log_probabilities, const Tensor& labels,
                               const LossOptions& options = {});

}  // namespace tilewright::ops
