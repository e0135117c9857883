// Scalar operations as LLVM instructions, with the meaning that ir/scalar.h gives them. The same
// code serves scalars and vectors. Only codegen/llvm's own .cpp files include this.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "ir/expr.h"
#include "ir/target.h"

namespace tilewright {

using Builder = llvm::IRBuilder<>;

/// A boolean is one bit in a register and a byte in memory. A 16-bit float is just its bits.
llvm::Type* register_type(llvm::LLVMContext& context, DType type);
llvm::Type* memory_type(llvm::LLVMContext& context, DType type);

llvm::Constant* emit_literal(llvm::LLVMContext& context, const Scalar& value);

/// `value` in each of `width` lanes, unless it is a vector already.
llvm::Value* broadcast(Builder& builder, llvm::Value* value, unsigned width);
/// If any of `values` is a vector, makes vectors of all.
void match_widths(Builder& builder, std::span<llvm::Value*> values);

/// The operation `expr` on the values of its operands. A Select gets both of its sides.
llvm::Value* emit_operation(Builder& builder, const Target& target, const Expr& expr,
                            std::vector<llvm::Value*> operands);

/// Rounds toward minus infinity, gives 0 for a zero divisor, and never traps.
llvm::Value* emit_division(Builder& builder, Op op, bool is_signed, llvm::Value* a, llvm::Value* b);

}  // namespace tilewright
