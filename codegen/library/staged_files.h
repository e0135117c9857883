// Writing several files so that a failure leaves the earlier ones as they were.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

/// Files are written to a hidden folder inside the destination, and renamed when all are whole.
/// A program that has the old library mapped keeps running on it.
class StagedFiles {
 public:
  /// Creates `destination` if need be. Empty means the current folder. No file may replace one of
  /// `sources`, which the command reads.
  explicit StagedFiles(const std::filesystem::path& destination,
                       std::vector<std::filesystem::path> sources = {});
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  /// Removes whatever was not committed.
  ~StagedFiles();

  /// Where to write the file that is to become `name`.
  std::filesystem::path add(const std::string& name);
  void write(const std::string& name, std::string_view bytes);

  /// A folder for files that are not kept.
  [[nodiscard]] std::filesystem::path scratch() const { return staging_ / "scratch"; }

  /// Returns the files' final paths.
  std::vector<std::filesystem::path> commit();

  /// For a process that is about to end: removes what all its threads have staged, and keeps them
  /// from staging or committing any more. A commit that has begun is finished first.
  static void abandon_all();

 private:
  std::filesystem::path destination_;
  std::vector<std::filesystem::path> sources_;
  std::filesystem::path staging_;
  std::vector<std::string> names_;
};

/// Whether two paths name one file, which need not exist yet. An empty path names none.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);
/// Refuses to write `output` if it is among `sources`.
void check_is_no_source(const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& sources);

/// Writes `parts` one after another, or refuses with the system's reason.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);
/// Replaces some bytes of a file, or refuses in the same way.
void overwrite_file(const std::filesystem::path& path, int64_t offset, std::string_view bytes);

}  // namespace tilewright
