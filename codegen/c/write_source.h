// NAME.h and NAME.c: a library as one C99 file.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "codegen/library/staged_files.h"

namespace tilewright::c {

/// `name` is a C identifier. The model's kernels come from `c::compile_kernel`, and `captions` has
/// the lines of a comment for each.
void write_source(const std::string& name, const CompiledModel& model,
                  const std::vector<std::vector<std::string>>& captions, StagedFiles& files);

}  // namespace tilewright::c
