// LLVM's archiver and linker, in this process. Equal inputs give equal bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

struct ArchiveMember {
  std::string name;
  std::string_view bytes;
};

void write_archive(const std::filesystem::path& path, const std::vector<ArchiveMember>& members);

/// `inputs` are objects, archives to take whole, and shared libraries to depend on.
void link_shared_library(const std::filesystem::path& path,
                         const std::vector<std::filesystem::path>& inputs,
                         const std::string& soname = "");

/// Where the bytes of `symbol` lie in the shared library or the archive at `path`.
int64_t file_offset_of(const std::string& symbol, const std::filesystem::path& path);

}  // namespace tilewright
