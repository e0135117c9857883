// An ELF object that holds one block of read-only bytes.
//
// It is written directly: as an LLVM constant, a model's weights would be hashed and copied several
// times over.
#pragma once

#include <filesystem>
#include <string>

#include "ir/target.h"
#include "te/array.h"

namespace tilewright {

/// `symbol` is hidden, and aligned to a cache line.
void write_data_object(const std::filesystem::path& path, const Target& target,
                       const std::string& symbol, const Array& data);

}  // namespace tilewright
