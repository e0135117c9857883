// From the program's arguments to what they ask for. docs/command-line.md describes them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "autotune/database/maintenance.h"
#include "autotune/tune_options.h"
#include "cli/flag_values.h"
#include "driver/commands/verify/compare_arrays.h"
#include "driver/compile/options.h"

namespace tilewright {

enum class Command : uint8_t {
  Help,
  Compile,
  Tune,
  Run,
  Verify,
  Bench,
  Inspect,
  DbList,
  DbMerge,
  DbPrune
};

/// A path is empty if its flag was not given.
struct BenchFiles {
  std::filesystem::path json;
  std::filesystem::path report;
  std::filesystem::path baseline;
  /// --max-slowdown, as a share.
  std::optional<double> most_slowdown;
};

struct Request {
  Command command = Command::Help;
  /// What --help or --version asks to see.
  std::string help;

  ModelOptions model;
  /// -o
  std::filesystem::path destination;
  /// --input
  std::map<std::string, std::filesystem::path> inputs;
  /// --time
  double seconds = 0;
  /// For `verify`: a folder of test data, --rtol and --atol.
  std::filesystem::path data;
  Tolerance tolerance;
  /// For `tune`: --search and --seed.
  TuneControls controls;
  /// The values of --set as they were written, for the command that `tune` suggests.
  std::vector<std::string> constants;
  /// For `db`.
  std::vector<std::filesystem::path> databases;
  PruneOptions pruning;
  BenchFiles bench;
  /// For `compile`.
  std::filesystem::path depfile;
};

/// Throws UsageError.
Request parse_command_line(int count, const char* const* arguments);

}  // namespace tilewright
