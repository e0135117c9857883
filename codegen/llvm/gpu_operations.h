// Each GpuOp as NVPTX's intrinsics. Only codegen/llvm's own .cpp files include this.
#pragma once

#include "codegen/llvm/values.h"

namespace tilewright {

// NVPTX's address spaces.
constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

void emit_gpu_operation(Builder& builder, ValueEmitter& values, const GpuOp& op);

}  // namespace tilewright
