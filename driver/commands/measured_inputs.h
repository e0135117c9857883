// The data that `tune` and `bench` measure on.
#pragma once

#include <string>
#include <vector>

#include "driver/compile/options.h"
#include "graph/plan.h"

namespace tilewright {

struct MeasuredInputs {
  /// One for each input.
  std::vector<Array> arrays;
  /// The inputs that hold indices, and had no file. The time may depend on their values.
  std::vector<std::string> made_up_indices;
};

/// `options`, with a sample for each symbolic size that its `measured_inputs` give.
ModelOptions with_measured_sizes(ModelOptions options);

/// An input that has no file is random. If it holds indices, they span their valid range.
MeasuredInputs measured_inputs(const Plan& plan, const ModelOptions& options);

}  // namespace tilewright
