// The files that `--emit` asks for.
#pragma once

#include <string>

#include "codegen/library/compiled_model.h"
#include "codegen/library/staged_files.h"
#include "driver/options.h"
#include "graph/plan.h"

namespace tilewright {

/// NAME.loops, NAME.ll and NAME.s. Each kernel follows a comment that names its nodes.
void stage_listings(const std::string& name, const Plan& plan, const CompiledModel& model,
                    const ListingOptions& wanted, StagedFiles& files);

/// For the commands that have no -o: writes to the current folder, under the model file's name.
void write_listings_here(const Plan& plan, const CompiledModel& model, const ModelOptions& options);

inline bool wants_any(const ListingOptions& wanted) {
  return wanted.loops || wanted.llvm || wanted.assembly;
}

}  // namespace tilewright
