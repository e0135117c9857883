// Keeps LLVM from spilling the accumulators of a register tile. Only codegen/llvm's own .cpp files
// include this.
//
// LLVM hoists vector constants out of outer loops, and keeps them in registers across a tile's own
// loop. Where the tile needs nearly all registers, the allocator then sometimes spills and rotates
// accumulators in each step, which takes three times as long.
#pragma once

#include "codegen/llvm/arithmetic.h"
#include "ir/stmt.h"
#include "ir/target.h"

namespace tilewright {

/// If `scope` holds accumulators that nearly fill the vector registers, this emits an empty piece
/// of assembly that clobbers them all, so that nothing else stays there.
void clear_registers_for(const Allocate& scope, Builder& builder, const Target& target);

}  // namespace tilewright
