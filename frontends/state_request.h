// What --state asks of a model: which output feeds which input, and what follows for their sizes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/model.h"
#include "graph/keep_state.h"

namespace tilewright {

/// The tensors that --state keeps. A pattern stands for outputs that the model declares, if any fit
/// it, and else for other tensors among `known`.
std::vector<std::string> state_outputs(const ImportOptions& options,
                                       const std::vector<std::string>& declared,
                                       const std::vector<std::string>& known);

/// `graph` has those tensors among its outputs.
std::vector<StatePair> state_pairs(const Graph& graph, const ImportOptions& options);

/// The sizes that only states have, and that the model wants equal to a size of another input, as
/// with a batch that has no name. By name.
std::map<std::string, std::string> tied_sizes(const Graph& graph,
                                              const std::vector<StatePair>& pairs);

}  // namespace tilewright
