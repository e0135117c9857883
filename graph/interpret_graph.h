// The reference interpreter for a whole model, with its branches, loops and state.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tilewright {

/// Like a new context of the model's library.
class GraphInterpreter {
 public:
  explicit GraphInterpreter(Graph graph);

  /// One call. A failed check is a UserError.
  std::vector<Array> run(const std::vector<Array>& inputs);

  /// The sizes that last from call to call, as they are now.
  [[nodiscard]] SizeValues lasting_sizes() const;

 private:
  void run_block(size_t position);
  /// Returns the block to go on with.
  size_t end_block(const BasicBlock& block);
  [[nodiscard]] bool holds(const Expr& condition) const;
  [[nodiscard]] Array new_value(const Transfer& transfer) const;

  Graph graph_;
  std::vector<Program> blocks_;
  std::unordered_map<Buffer, Array> values_;
  SizeValues sizes_;
};

}  // namespace tilewright
