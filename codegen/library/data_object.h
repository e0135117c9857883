// ELF objects that hold one block of read-only zeros, for the weights to be written over later.
//
// An archiver and a linker each keep a copy of what passes through them. Zeros cost them no memory.
#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"
#include "te/array.h"

namespace tilewright {

/// In both objects `symbol` names the block. It is hidden, and aligned to a cache line.
struct DataBlock {
  std::string symbol;
  int64_t bytes = 0;
};

/// An object that ends with the block. Its pages are untouched, and so take no memory.
Array stored_object(const Target& target, const DataBlock& block);

/// An object that only gives the block's size. A linker leaves room for it in its output file.
std::string reserving_object(const Target& target, const DataBlock& block);

}  // namespace tilewright
