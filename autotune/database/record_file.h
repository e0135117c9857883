// The file of a database, as lines. Any number of processes may read and append at once.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "autotune/database/record.h"
#include "autotune/descriptor.h"

namespace tilewright::tuning {

struct Line {
  /// Lines count from 1.
  int number = 0;
  /// The text has no line end and no byte order mark.
  std::string text;
  /// There is no record if the line is torn, or of a later format.
  std::optional<Record> record;
};

/// Complaints about lines. Of many, only the first few are kept.
class LineWarnings {
 public:
  void add(const std::filesystem::path& file, int line, const std::string& message);
  void add(const std::string& message);
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<std::string> texts_;
};

/// Reads a file from where it stopped last.
class RecordReader {
 public:
  /// Refuses a file that is missing or unreadable.
  explicit RecordReader(std::filesystem::path file);

  /// The lines that are new, but no blank ones. The first call refuses a binary file. Later ones
  /// leave a line that has no end yet to its writer.
  std::vector<Line> read(LineWarnings& warnings);

 private:
  std::filesystem::path file_;
  /// Tells a file from the one that has taken its name.
  uint64_t inode_ = 0;
  int64_t offset_ = 0;
  int lines_ = 0;
};

/// Keeps other writers out for as long as it lives.
class RecordWriter {
 public:
  /// Creates the file if need be.
  explicit RecordWriter(std::filesystem::path file);

  /// A line that a killed writer left unfinished stays, on a line of its own.
  void append(const std::vector<std::string>& lines);
  /// Replaces the file all at once, or not at all. Nothing may be written afterwards.
  void replace(const std::vector<std::string>& lines);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  Descriptor descriptor_;
};

/// Refuses a file that holds something else than records, which a writer would damage. One that is
/// empty or does not exist passes.
void check_is_database(const std::filesystem::path& file);

}  // namespace tilewright::tuning
