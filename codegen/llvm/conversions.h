// Casts as LLVM instructions. Only codegen/llvm's own .cpp files include this.
#pragma once

#include <optional>

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

/// A 16-bit float is converted only to or from f32, and by a target that has instructions for it.
llvm::Value* emit_cast(Builder& builder, const Target& target, DType from, DType to,
                       llvm::Value* value);

/// f32(bits & 15) - offset, which AVX-512 can look up in one step.
struct NibbleToFloat {
  Expr bits;
  double offset;
};
std::optional<NibbleToFloat> as_nibble_to_float(const Expr& value);
/// `bits` is a vector of 16 u32.
llvm::Value* emit_nibble_to_float(Builder& builder, llvm::Value* bits, double offset);

}  // namespace tilewright
