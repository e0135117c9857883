// Turns pairs of an output and an input into variables that last from call to call.
//
// A size that only such inputs have lasts too, and starts at 0. The model gets a branch in front,
// which fills the other variables with zeros in the first call after a reset.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace tilewright {

/// Positions among the graph's outputs and inputs.
struct StatePair {
  size_t output = 0;
  size_t input = 0;
  /// Whether the caller gets the output all the same.
  bool is_returned = false;
};

/// The symbolic sizes of the states that no other input gives.
std::vector<Var> sizes_of_states_alone(const Graph& graph, const std::vector<StatePair>& pairs);

void keep_state(Graph& graph, const std::vector<StatePair>& pairs);

}  // namespace tilewright
