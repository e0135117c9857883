// Gives every tensor that passes between kernels a place: with the caller, in the workspace, in
// a variable, or among the weights.
#pragma once

#include <vector>

#include "codegen/library/compiled_model.h"
#include "graph/plan.h"

namespace tilewright {

/// `arguments` holds, for each of the model's calls, the stages behind its buffers, each in the
/// layout that the kernel expects. Fills in the calls' buffers, the temporaries and the weights.
void place_tensors(const Plan& plan, const std::vector<std::vector<Stage>>& arguments,
                   CompiledModel& model);

}  // namespace tilewright
