// A benchmark as a JSON file. docs/benchmarking.md describes the format.
#pragma once

#include <filesystem>
#include <string>

#include "driver/commands/bench/baseline.h"

namespace tilewright {

std::string to_json(const BenchResult& result);

/// Reads every format version so far, and refuses anything else.
Baseline read_baseline(const std::filesystem::path& file);
/// What `read_baseline` would read back.
Baseline as_baseline(const BenchResult& result);

}  // namespace tilewright
