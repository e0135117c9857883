// What a kernel does about the data for which one of its stages is only an approximation.
//
//   kernel:  y = relu(conv by Winograd's method)
//   test:    suspect[n, 1, h, w] = ...;  any_suspect = max(suspect)
//   exact:   y = relu(conv as the direct sum), around the elements that are suspect
//
// The kernel's own program stays as it is, so its schedules and tuning records hold either way.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/dataflow.h"
#include "graph/fuse_stages.h"
#include "graph/graph.h"

namespace tilewright {

/// Both programs read only tensors that lie in memory when the kernel runs.
struct Fallback {
  /// Its last output is one u8, which is 1 if any of the kernel's result must be computed again.
  /// If it has another before that, that one broadcasts to the result and says which elements.
  Program test;
  /// Computes the kernel's results from the stages' own definitions.
  Program exact;
  /// The sizes at which that is faster than the kernel, and runs in its place.
  Expr is_faster = false;
};

class FallbackPlanner {
 public:
  /// `groups` are all the kernels. It keeps references to `graph` and `flow`.
  FallbackPlanner(const Graph& graph, const Dataflow& flow, const std::vector<StageGroup>& groups);

  /// Nothing if none of the group's stages is an approximation.
  [[nodiscard]] std::optional<Fallback> plan(const StageGroup& group) const;

 private:
  /// `stages`, after all that they need back to the tensors that lie in memory.
  [[nodiscard]] Program complete(const std::vector<Stage>& stages) const;
  [[nodiscard]] Stage exact_stage(size_t position) const;

  const std::vector<Stage>& stages_;
  const Dataflow& flow_;
  std::unordered_map<Buffer, const Approximation*> approximations_;
  /// The constants that only the exact definitions need.
  std::unordered_map<Buffer, Stage> constants_;
  /// The tensors that exist only inside a kernel.
  std::unordered_set<Buffer> unstored_;
};

}  // namespace tilewright
