// The operations on words, as rows of the table of dot products where the target has them. Only
// codegen/llvm's own .cpp files include this.
#pragma once

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

/// total + op(first, second). Each is a scalar, or a vector of the one width.
llvm::Value* emit_dot(Builder& builder, const Target& target, Op op, llvm::Value* total,
                      llvm::Value* first, llvm::Value* second);

/// `word` is the type of the result.
llvm::Value* emit_pack(Builder& builder, llvm::ArrayRef<llvm::Value*> elements, llvm::Type* word);
llvm::Value* emit_widen_bytes(Builder& builder, llvm::Value* pairs);

}  // namespace tilewright
