// From an imported graph to a list of kernels.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/fallbacks.h"
#include "graph/fuse_stages.h"
#include "graph/graph.h"
#include "graph/pins.h"
#include "ir/target.h"
#include "te/storage.h"

namespace tilewright {

/// Stages that are scheduled together.
struct Kernel {
  /// Its tensors are the graph's own. What it reads from outside appears as an Input stage, or as
  /// a Constant. The layouts of inputs and outputs are fixed; a schedule may change the others.
  Program program;
  /// The positions in `Plan::nodes` of the operators that it implements, in order.
  std::vector<size_t> nodes;
  std::optional<Fallback> fallback = {};

  /// A program that computes what the kernel and its fallback do together, apart from rounding.
  [[nodiscard]] const Program& definition() const { return fallback ? fallback->exact : program; }
};

struct Plan {
  std::vector<Port> inputs;
  /// Each has a tensor of its own, in row-major order.
  std::vector<Port> outputs;
  std::vector<Node> nodes;
  /// In running order.
  std::vector<Kernel> kernels;
  /// To a kernel that reads one, a view is an input like any other.
  Views views = {};
  std::vector<SizeCheck> checks = {};
};

/// Runs a program that has no inputs and no symbolic sizes, and returns its outputs.
using ConstantEvaluator = std::function<std::vector<Array>(const Program&)>;

/// Sees the graph after each pass that rewrites its stages, with the name of the pass.
using PassObserver = std::function<void(std::string_view pass, const Graph&)>;

/// Ways to save work that change which kernels a model has. Tuning records of format 1 are for the
/// kernels that it has without them.
struct Savings {
  bool winograd = false;
  bool merged_siblings = false;
  /// Of attention, and of a convolution with the window before or after it.
  bool heavy_fusion = false;
  bool views = false;
  bool split_groups = false;

  static Savings all() { return {true, true, true, true, true}; }
};

struct PlanOptions {
  Target target;
  /// False for -O0: constants are still folded, but each stage is a kernel in row-major layout.
  bool optimize = true;
  /// For constants that are too large to interpret. If null, they are interpreted anyway.
  ConstantEvaluator evaluate_large = nullptr;
  Pins pins = {};
  /// Sees the graph as the passes leave it, and returns the groups that must become kernels.
  std::function<std::vector<StageGroup>(const Graph&)> choose_kernels = nullptr;
  Decider decider = nullptr;
  Savings savings = {};
  PassObserver after_pass = nullptr;
};

Plan plan_kernels(Graph graph, const PlanOptions& options);

/// The two halves of that. The first decides nothing, so several plans can share its work.
void fold_graph(Graph& graph, const PlanOptions& options);
Plan plan_folded(Graph graph, const PlanOptions& options);

}  // namespace tilewright
