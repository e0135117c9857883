// `tilewright inspect`: what is in a model, and what the compiler makes of it.
#pragma once

#include <optional>
#include <vector>

#include "driver/compile/build_summary.h"
#include "driver/compile/kernel_summary.h"
#include "frontends/model.h"

namespace tilewright {

struct ModelOptions;

struct InspectResult {
  /// The types of the ports are the inferred ones if the model compiles, else the declared ones.
  ModelSummary model;
  /// There is no build if the model has unsupported operators.
  std::optional<BuildSummary> build;
  std::vector<KernelSummary> kernels;
};

InspectResult inspect_model(const ModelOptions& options);

}  // namespace tilewright
