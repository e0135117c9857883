// What every command is told about its model.
#pragma once

#include <filesystem>
#include <memory>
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
  /// Whether to write NAME.schedule as well.
  bool lists_schedules = false;
  /// A model that is in memory already. If set, the file `model` is not read.
  std::shared_ptr<const Model> definition = nullptr;
  /// False for --no-winograd.
  bool winograd = true;
  /// True for --bf16.
  bool bf16 = false;
  /// For --dump-passes. Empty for none.
  std::filesystem::path dump_folder = {};
  /// The files that --set has read.
  std::vector<std::filesystem::path> constant_files = {};
  /// For tuning and timing: the files that hold inputs, by name. The other inputs are made up.
  std::map<std::string, std::filesystem::path> measured_inputs = {};
  /// Whether `compile` writes NAME.a beside NAME.so.
  bool writes_archive = true;
};

}  // namespace tilewright
