// Imports a graph's nodes region by region, with its Switch and Merge nodes as branches and loops.
#pragma once

#include <functional>
#include <vector>

#include "frontends/tensorflow/call.h"

namespace tilewright::tensorflow {

/// `nodes` stand each after its producers, and know their regions. `add_node` imports one that is
/// no control flow; those that `scope` has already are skipped.
void add_nodes(const std::vector<FileNode>& nodes, Scope& scope,
               const std::function<void(const FileNode&)>& add_node);

}  // namespace tilewright::tensorflow
