#include "codegen/own_file.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace tilewright {
namespace {

namespace fs = std::filesystem;

struct OwnFile {
  OwnFile() {
    Dl_info found = {};
    dladdr(this, &found);
    std::error_code error;
    path = fs::canonical(found.dli_fname, error);
    stamp = fmt::format("{} {} {}", path.string(), fs::file_size(path, error),
                        fs::last_write_time(path, error).time_since_epoch().count());
  }

  fs::path path;
  std::string stamp;
};

/// Found at the start, before the process can change its folder or an upgrade can replace the file.
const OwnFile kOwnFile;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

const fs::path& own_file() { return kOwnFile.path; }

const std::string& own_file_stamp() { return kOwnFile.stamp; }

}  // namespace tilewright
