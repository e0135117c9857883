// An empty folder that lasts as long as a test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "ir/error.h"

namespace tilewright {

inline std::string read_whole(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  ensure(stream.is_open(), "a test reads a file that is there");
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

class ScratchFolder {
 public:
  ScratchFolder() { ensure(mkdtemp(folder_.data()) != nullptr, "a test can make a folder"); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return std::filesystem::path(folder_) / name;
  }
  [[nodiscard]] std::string read(const std::string& name) const { return read_whole(path(name)); }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "tilewright-XXXXXX";
};

}  // namespace tilewright
