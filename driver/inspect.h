// `tilewright inspect`: what is in a model, and what the compiler makes of it.
#pragma once

#include <optional>
#include <vector>

#include "driver/build_model.h"
#include "driver/kernel_summary.h"

namespace tilewright {

struct InspectResult {
  /// The types of the ports are the inferred ones if the model compiles, else the declared ones.
  ModelSummary model;
  /// None if the model has unsupported operators.
  std::optional<BuildSummary> build;
  std::vector<KernelSummary> kernels;
};

InspectResult inspect_model(const ModelOptions& options);

}  // namespace tilewright
