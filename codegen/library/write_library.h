// NAME.h, NAME.a and NAME.so, without a compiler or a linker.
#pragma once

#include <string>

#include "codegen/library/compiled_model.h"
#include "codegen/library/staged_files.h"

namespace tilewright {

/// `name` is a C identifier, and the symbols of the model's kernels start with it.
void write_library(const std::string& name, const CompiledModel& model, StagedFiles& files);

}  // namespace tilewright
