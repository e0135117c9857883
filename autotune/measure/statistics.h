// Summaries of timings that a few wild samples do not move.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace tilewright::tuning {

/// If the number of values is even, returns the higher of the middle two.
template <typename Number>
Number median(std::vector<Number> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The standard deviation, from the median of the deviations.
inline double deviation(std::vector<double> values) {
  constexpr double kForNormalSamples = 1.4826;
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return kForNormalSamples * median(values);
}

/// The standard error of the median.
inline double error_of_median(std::vector<double> values) {
  constexpr double kForNormalSamples = 1.2533;
  const auto count = static_cast<double>(values.size());
  return kForNormalSamples * deviation(std::move(values)) / std::sqrt(count);
}

}  // namespace tilewright::tuning
