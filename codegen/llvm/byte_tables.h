// Looking a vector of bytes up in a table of 256 bytes. Only codegen/llvm's own .cpp files include
// this.
#pragma once

#include <optional>

#include "codegen/llvm/arithmetic.h"

namespace tilewright {

/// The u8 that is the index, if `read` is such a lookup. No index can then leave the table.
std::optional<Expr> byte_that_picks(const Load& read);

llvm::Value* emit_lookup(Builder& builder, const Target& target, llvm::Value* table,
                         llvm::Value* bytes);

}  // namespace tilewright
