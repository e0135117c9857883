// Lays out the shared memory of a block. Buffers that are never in use together get the same bytes,
// as the operands of a product and the tile that its results pass through afterwards do.
#pragma once

#include "ir/stmt.h"

namespace tilewright {

/// Whether `stmt` has a part that all the threads of a block must reach. If not, no barrier can
/// stand inside it.
bool needs_all_threads(const Stmt& stmt);

/// Gives each shared allocation its offset.
Stmt place_shared_memory(const Stmt& stmt);

/// The most that a block needs, once the allocations have their offsets.
int64_t shared_bytes(const Stmt& stmt);

}  // namespace tilewright
