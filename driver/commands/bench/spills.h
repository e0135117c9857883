// How much of a kernel's hottest loop moves vectors to and from the stack.
#pragma once

#include "ir/stmt.h"
#include "ir/target.h"

namespace tilewright {

struct SpillCount {
  int instructions = 0;
  int moves = 0;
};

/// Compiles `lowered`, and reads the assembly. Of the innermost loops, the longest of the deepest
/// counts as the hottest.
SpillCount count_spills(const Function& lowered, const Target& target);

}  // namespace tilewright
