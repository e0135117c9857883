// Where a command's text goes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "codegen/library/staged_files.h"

namespace tilewright {

/// To standard output. A reader that stops early, such as `head`, is not a failure.
void print(const std::string& text);
void warn(const std::vector<std::string>& warnings);

/// The file that a flag names. It is replaced whole or not at all. "-" is standard output.
class OutputFile {
 public:
  /// `path` is empty if the flag was not given. It is refused if it is among the `taken` ones.
  OutputFile(const std::string& flag, std::filesystem::path path,
             const std::vector<std::filesystem::path>& taken);

  [[nodiscard]] bool is_wanted() const { return !path_.empty(); }
  /// `sources` are all the files that the command turned out to read.
  void write(const std::string& text, const std::vector<std::filesystem::path>& sources);
  void commit();

 private:
  std::filesystem::path path_;
  /// False for what can only be written to, such as a pipe.
  bool is_replaced_ = false;
  std::optional<StagedFiles> staged_;
};

}  // namespace tilewright
