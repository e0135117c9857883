#include "codegen/library/staged_files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <set>

#include "ir/error.h"

namespace tilewright {

namespace fs = std::filesystem;

namespace {

/// The staging folders that exist.
struct Registry {
  std::mutex mutex;
  std::set<fs::path> folders;
};

Registry& registry() {
  static Registry all;
  return all;
}

void close_written(std::ofstream& file, const fs::path& path) {
  file.close();
  if (!file) {
    refuse("cannot write {}: {}", quote(path.string()), std::generic_category().message(errno));
  }
}

}  // namespace

StagedFiles::StagedFiles(const fs::path& destination, std::vector<fs::path> sources)
    : destination_(destination), sources_(std::move(sources)) {
  const std::scoped_lock lock(registry().mutex);
  const fs::path folder = destination.empty() ? "." : destination;
  std::error_code error;
  fs::create_directories(folder, error);
  // Absolute, so that the linker cannot take a path inside it for an option.
  std::string pattern = error ? "" : fs::absolute(folder, error) / ".tilewright-XXXXXX";
  if (!error && mkdtemp(pattern.data()) == nullptr) error = {errno, std::generic_category()};
  if (!error) {
    staging_ = pattern;
    registry().folders.insert(staging_);
    fs::create_directory(scratch(), error);
  }
  if (error) {
    refuse("cannot write to the folder {}: {}; choose another", quote(folder.string()),
           error.message());
  }
}

StagedFiles::~StagedFiles() {
  const std::scoped_lock lock(registry().mutex);
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  registry().folders.erase(staging_);
}

void StagedFiles::abandon_all() {
  constexpr int kAttempts = 100;  // A writer may add a file while its folder is being emptied.
  registry().mutex.lock();
  std::error_code ignored;
  for (const fs::path& folder : registry().folders) {
    for (int i = 0; i < kAttempts && exists(folder, ignored); ++i) fs::remove_all(folder, ignored);
  }
}

fs::path StagedFiles::add(const std::string& name) {
  check_is_no_source(destination_ / name, sources_);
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
  const std::scoped_lock lock(registry().mutex);
  std::vector<fs::path> paths;
  for (const std::string& name : names_) {
    paths.push_back(destination_ / name);
    std::error_code error;
    fs::rename(staging_ / name, paths.back(), error);
    if (error) refuse("cannot replace {}: {}", quote(paths.back().string()), error.message());
  }
  return paths;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) ||
         absolute(a).lexically_normal() == absolute(b).lexically_normal();
}

void check_is_no_source(const fs::path& output, const std::vector<fs::path>& sources) {
  for (const fs::path& source : sources) {
    if (!is_same_file(output, source)) continue;
    refuse("writing {} would overwrite {}, which this command reads; write somewhere else",
           quote(output.string()), quote(source.string()));
  }
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  close_written(file, path);
}

void overwrite_file(const fs::path& path, int64_t offset, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary | std::ios::in);
  file.seekp(offset) << bytes;
  close_written(file, path);
}

}  // namespace tilewright
