// Puts the results of each reduction or scan side by side, so that one kernel can store them all
// before anything reads one of them. See te/tuples.h.
#pragma once

#include "graph/dataflow.h"
#include "graph/graph.h"

namespace tilewright {

void gather_results(Graph& graph);

/// For each stage of a gathered program: the stages that a kernel must compute if it computes that
/// one. They are the results of its tuple, with the copies of their last steps.
std::vector<StageGroup> results_together(const Program& program);

}  // namespace tilewright
