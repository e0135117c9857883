// A kernel in the user's terms, for the tables of `inspect`, `bench` and `tune`.
#pragma once

#include <string>
#include <vector>

#include "driver/plan_model.h"

namespace tilewright {

struct KernelSummary {
  std::vector<Node> nodes;
  /// Of the last output: "f32[1, 64, 56, 56]" and "NCHW16c".
  std::string output_type;
  std::string output_layout;
  /// In one run at the typical sizes.
  double operations = 0;
  bool has_written_schedule = false;
};

std::vector<KernelSummary> summarize_kernels(const ModelPlan& plan);
double total_operations(const std::vector<KernelSummary>& kernels);

}  // namespace tilewright
