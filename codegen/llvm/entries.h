// The part of a library that is not kernels or weights: the runtime, the model's tables, and the
// entry points that NAME.h declares.
#pragma once

#include <string>

#include "codegen/library/compiled_model.h"

namespace tilewright {

/// An ELF object whose only global symbols are the entry points. It refers to the model's kernels
/// by their symbols, and to its weights as `weights_symbol`.
std::string compile_entries(const std::string& name, const CompiledModel& model,
                            const std::string& weights_symbol);

}  // namespace tilewright
