// Orders independent chains of instructions so that they overlap. Only codegen/llvm's own .cpp
// files include this.
#pragma once

#include <functional>
#include <vector>

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

/// Returns `emit(i)` for each i below `count`. If that makes straight code, which must store
/// nothing, the instructions of the calls take turns.
std::vector<llvm::Value*> emit_interleaved(Builder& builder, size_t count,
                                           const std::function<llvm::Value*(size_t)>& emit);

}  // namespace tilewright
