// LLVM's archiver and linker, in this process. Equal inputs give equal bytes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

struct ArchiveMember {
  std::string name;
  std::string_view bytes;
};

/// The archive holds `members`, then `files`.
void write_archive(const std::filesystem::path& path, const std::vector<ArchiveMember>& members,
                   const std::vector<std::filesystem::path>& files);

/// `inputs` are objects, archives to take whole, and shared libraries to depend on.
void link_shared_library(const std::filesystem::path& path,
                         const std::vector<std::filesystem::path>& inputs,
                         const std::string& soname = "");

}  // namespace tilewright
