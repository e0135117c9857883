// A graph with branches, loops or state, as one plain graph for each of its basic blocks. So no
// pass needs to know of control flow.
//
// A block's inputs are what it reads from outside, and its outputs what it leaves to others. It
// gets its own copy of each constant that it reads, and of the stages that compute one.
#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

class BlockGraphs {
 public:
  /// A graph without control flow is one block, and stays as it is.
  explicit BlockGraphs(Graph graph);

  /// `change` may put other tensors in the place of a block's outputs.
  void for_each(const std::function<void(Graph&)>& change);

  /// The whole graph, as the blocks now have it.
  [[nodiscard]] Graph joined() const&;
  [[nodiscard]] Graph joined() &&;

 private:
  /// One output of one block.
  struct Result {
    size_t block;
    size_t position;
  };

  class Cutter;

  /// All of the graph but its computed stages and constants.
  Graph shell_;
  std::vector<Graph> blocks_;
  /// For each tensor that the model returns or a transfer mentions, in order.
  std::vector<Result> handed_on_;
  /// The tensors that later blocks read, under the names that those know.
  std::unordered_map<Buffer, Result> shared_;
};

}  // namespace tilewright
