// `tilewright compile`: from a model file to a stand-alone library.
#pragma once

#include <filesystem>
#include <vector>
#include "driver/compile/build_summary.h"

namespace tilewright {

struct ModelOptions;

struct CompileResult {
  /// The build for the highest of several targets.
  BuildSummary build;
  std::vector<std::filesystem::path> files;
  /// The builds for the other targets.
  std::vector<BuildSummary> other_builds = {};
};

/// With `stem` as DIR/NAME, writes NAME.h, NAME.a and NAME.so to DIR, which is created if need be.
/// For the target `c` it writes NAME.h and NAME.c.
CompileResult compile_model(const ModelOptions& options, const std::filesystem::path& stem);

/// A rule in Make's syntax, from which a build tool learns when to compile again.
std::string dependency_rule(const CompileResult& result);

}  // namespace tilewright
