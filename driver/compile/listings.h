// The files that `--emit` asks for.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/staged_files.h"
#include "driver/compile/build_model.h"

namespace tilewright {

/// For each distinct kernel, a line for each of its calls that names the nodes.
std::vector<std::vector<std::string>> kernel_captions(const Plan& plan, const CompiledModel& model);

/// One `form` of the distinct kernels. Each follows a comment that names its nodes.
std::string listing(const Plan& plan, const CompiledModel& model, std::string KernelObject::* form,
                    std::string_view comment);

/// Those of NAME.loops, NAME.ll, NAME.s and NAME.schedule that `options` asks for.
void stage_listings(const std::string& name, const Plan& plan, const Build& build,
                    const ModelOptions& options, StagedFiles& files);

/// For the commands that have no -o: writes to the current folder, under the model file's name.
void write_listings_here(const Plan& plan, const Build& build, const ModelOptions& options);

inline bool wants_listings(const ModelOptions& options) {
  const ListingOptions& wanted = options.listings;
  return wanted.loops || wanted.llvm || wanted.assembly || wanted.ptx || options.lists_schedules;
}

}  // namespace tilewright
