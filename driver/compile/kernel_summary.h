// A kernel in the user's terms, for the tables of `inspect`, `bench` and `tune`.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

struct ModelPlan;

struct KernelSummary {
  std::vector<Node> nodes;
  /// The type and layout of the last output, as in "f32[1, 64, 56, 56]" and "NCHW16c".
  std::string output_type;
  std::string output_layout;
  /// The operations of one run at the estimated sizes.
  double operations = 0;
  bool has_user_schedule = false;
  /// The arm or loop body that it lies in. Empty if it runs once in every call.
  std::string region = {};
  /// The operator that does the most of its work.
  std::string main_op = {};
};

std::vector<KernelSummary> summarize_kernels(const ModelPlan& plan);
double total_operations(const std::vector<KernelSummary>& kernels);

}  // namespace tilewright
