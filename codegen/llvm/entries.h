// The part of a library that is not kernels or weights: the runtime, the model's tables, and the
// entry points that NAME.h declares.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"

namespace tilewright {

/// One model as it was compiled for one target.
struct LibraryPart {
  const CompiledModel* model;
  std::string weights_symbol;
};

/// An ELF object whose only global symbols are the entry points. It refers to the kernels and the
/// weights by their symbols. A context runs the first of `parts` that the processor can.
std::string compile_entries(const std::string& name, const std::vector<LibraryPart>& parts);

inline std::string compile_entries(const std::string& name, const CompiledModel& model,
                                   const std::string& weights_symbol) {
  return compile_entries(name, {{&model, weights_symbol}});
}

}  // namespace tilewright
