// NAME.h, NAME.a and NAME.so, without a compiler or a linker.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "codegen/library/staged_files.h"

namespace tilewright {

enum class Linkage : uint8_t { StaticAndShared, OnlyShared };

/// `name` is a C identifier, and the symbols of the kernels start with it. `models` are one model
/// for one or more targets of one architecture, the most demanding first.
void write_library(const std::string& name, const std::vector<CompiledModel>& models,
                   StagedFiles& files, Linkage linkage = Linkage::StaticAndShared);

inline void write_library(const std::string& name, const CompiledModel& model, StagedFiles& files) {
  write_library(name, std::vector{model}, files);
}

}  // namespace tilewright
