// From an imported graph to a list of kernels.
#pragma once

#include <string>
#include <vector>

#include "graph/fallbacks.h"
#include "graph/graph.h"
#include "graph/pass_options.h"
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
  /// For each stage, by name, the position in `Plan::nodes` of the operator that it comes from.
  std::map<std::string, size_t> origins = {};

  /// A program that computes what the kernel and its fallback do together, apart from rounding.
  [[nodiscard]] const Program& definition() const { return fallback ? fallback->exact : program; }
};

struct Plan {
  std::vector<Port> inputs;
  /// Each has a tensor of its own, in row-major order.
  std::vector<Port> outputs;
  std::vector<Node> nodes;
  /// The kernels stand in running order.
  std::vector<Kernel> kernels;
  /// To a kernel that reads one, a view is an input like any other.
  Views views = {};
  std::vector<SizeCheck> checks = {};
  ControlFlow control = {};
};

/// Each kernel's stages, in the syntax of the kernel language.
std::string to_string(const Plan& plan);

/// Runs the passes that have no knobs, so that several plans of one model can share their work.
void fold_graph(Graph& graph, const PassOptions& options);

/// Runs the other passes on a folded graph, and cuts it into kernels.
Plan plan_folded(Graph graph, const PassOptions& options);

}  // namespace tilewright
