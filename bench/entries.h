// Our side of a race: compiled, tuned as the rules say, and bound to random inputs.
#pragma once

#include <string>
#include <vector>

#include "api/pipeline.h"
#include "bench/race.h"
#include "te/stage.h"

namespace tilewright {

struct Entry {
  /// The definition, before any planning.
  Program program;
  /// An array in logical order for each Input stage.
  std::vector<Array> inputs;
  Runner runner;
};

/// One kernel, whose inputs and output already lie in their stages' layouts.
Entry enter_kernel(const Program& program, const Rules& rules);

/// The whole of bench/kernels/NAME.te, by the same path as `tilewright tune` and `bench`.
Entry enter_model(const std::string& name, const Rules& rules);

/// A definition with one output, through the C++ interface.
Runner enter_pipeline(const Pipeline& pipeline, const std::vector<Array>& inputs,
                      const Rules& rules);

}  // namespace tilewright
