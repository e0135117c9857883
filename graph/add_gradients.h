// Adds the backward pass to a model, before any other pass has seen it.
//
//   before   x, ids -> y, count
//   after    x, ids, d_y -> y, count, d_x, d_w         for x and the weight w; count is an integer
//
// Later passes keep what every stage means, so none of them can lose a gradient.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

inline std::string gradient_name(const std::string& name) { return "d_" + name; }

/// Appends an input for each float output, and an output for each of `with_respect_to`, which are
/// float tensors of the graph. Each operator gets a node for its gradient.
void add_gradients(Graph& graph, const std::vector<Port>& with_respect_to);

}  // namespace tilewright
