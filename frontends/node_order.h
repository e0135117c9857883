// Which nodes of a model file to import, and in what order.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

/// A node with the names that it reads and defines. An empty name is skipped.
struct LinkedNode {
  Node node;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// The positions of the nodes that `outputs` need, each after its producers and otherwise in the
/// file's order. `given` are the names that no node defines, such as inputs and weights. Refuses a
/// cycle, and a name that is defined twice or never.
std::vector<size_t> needed_nodes(const std::vector<LinkedNode>& nodes,
                                 const std::vector<std::string>& given,
                                 const std::vector<std::string>& outputs);

}  // namespace tilewright
