// Finds the graph pass after which a model's result is no longer right.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "driver/compile/options.h"
#include "ir/target.h"

namespace tilewright {

/// Computes the outputs of `graph` as it stands, without optimising it, in the last of successive
/// `calls`.
std::vector<Array> run_plainly(const Graph& graph, const Target& target,
                               const std::vector<std::vector<Array>>& calls);

/// Plans the model again, and returns the name of the first pass whose graph `is_right` rejects.
/// It takes the graph before the passes to be right, and returns nothing if the last one's is too.
std::optional<std::string> first_wrong_pass(const ModelOptions& options, const Target& target,
                                            const std::function<bool(const Graph&)>& is_right);

}  // namespace tilewright
