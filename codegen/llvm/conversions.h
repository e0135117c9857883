// Casts as LLVM instructions. Only codegen/llvm's own .cpp files include this.
#pragma once

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

/// A 16-bit float is converted only to or from f32, and by a target that has instructions for it.
llvm::Value* emit_cast(Builder& builder, const Target& target, DType from, DType to,
                       llvm::Value* value);

}  // namespace tilewright
