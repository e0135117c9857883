// A loop nest as a short list of numbers, for the cost model.
#pragma once

#include <vector>

#include "ir/stmt.h"
#include "ir/target.h"

namespace tilewright::tuning {

/// Trial records hold features. A change to what they mean needs a new number here.
constexpr int kFeatureSet = 1;
constexpr size_t kFeatureCount = 38;

/// Logarithms, so that the difference between two schedules of a kernel is a ratio.
using Features = std::vector<float>;

/// `function` is as `lower` gives it.
Features describe_loops(const Function& function, const Target& target);

/// The statements that it will have once its tiles are unrolled.
double unrolled_size(const Function& function);

}  // namespace tilewright::tuning
