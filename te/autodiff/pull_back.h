// From a flow at each point of a reader's loops to a sum for each element of the tensor it reads.
//
//   read x[i, k] in a sum over k, for each i and j     d_x[i, k] = sum[j](flow)      a gather
//   read x[rows[i], j] for each i and j                d_x[rows[i], j] += flow       a scatter
#pragma once

#include <optional>
#include <vector>

#include "te/autodiff/flow.h"
#include "te/stage.h"

namespace tilewright::autodiff {

/// The sum of all that arrives from `domain` at `element`, which has the axes of the tensor read.
/// Nothing if no element gets anything. The stages that it needs are appended to `stages`.
std::optional<Expr> pull_back(const ReadFlow& arrival, const std::vector<Var>& domain,
                              const std::vector<Var>& element, std::vector<Stage>& stages);

}  // namespace tilewright::autodiff
