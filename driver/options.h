// What every command is told about its model.
#pragma once

#include <filesystem>
#include <string>

#include "codegen/llvm/object.h"
#include "frontends/model.h"

namespace tilewright {

struct ModelOptions {
  std::filesystem::path model;
  ImportOptions import;
  /// As `resolve_target` takes them.
  std::string target = "host";
  int threads = 0;
  /// Tuning records. Empty for none.
  std::filesystem::path database;
  /// False for -O0: no fusion, no blocked layouts, and plain schedules.
  bool optimize = true;
  ListingOptions listings;
};

}  // namespace tilewright
