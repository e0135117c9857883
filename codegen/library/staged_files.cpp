#include "codegen/library/staged_files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "ir/error.h"

namespace tilewright {

namespace fs = std::filesystem;

StagedFiles::StagedFiles(const fs::path& destination) : destination_(destination) {
  const fs::path folder = destination.empty() ? "." : destination;
  std::error_code error;
  fs::create_directories(folder, error);
  // Absolute, so that the linker cannot take a path inside it for an option.
  std::string pattern = error ? "" : fs::absolute(folder, error) / ".tilewright-XXXXXX";
  if (!error && mkdtemp(pattern.data()) == nullptr) error = {errno, std::generic_category()};
  if (!error) {
    staging_ = pattern;
    fs::create_directory(scratch(), error);
  }
  if (error) {
    refuse("cannot write to the folder {}: {}; choose another", quote(folder.string()),
           error.message());
  }
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

fs::path StagedFiles::add(const std::string& name) {
  std::error_code ignored;
  const fs::file_status present = fs::status(destination_ / name, ignored);
  if (fs::exists(present) && !fs::is_regular_file(present)) {
    refuse("cannot write {}: something that is not a file has that name; move it away",
           quote((destination_ / name).string()));
  }
  names_.push_back(name);
  return staging_ / name;
}

void StagedFiles::write(const std::string& name, std::string_view bytes) {
  write_file(add(name), {bytes});
}

std::vector<fs::path> StagedFiles::commit() {
  std::vector<fs::path> paths;
  for (const std::string& name : names_) {
    paths.push_back(destination_ / name);
    std::error_code error;
    fs::rename(staging_ / name, paths.back(), error);
    if (error) refuse("cannot replace {}: {}", quote(paths.back().string()), error.message());
  }
  return paths;
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  if (!file) {
    refuse("cannot write {}: {}", quote(path.string()), std::generic_category().message(errno));
  }
}

}  // namespace tilewright
