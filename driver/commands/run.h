// `tilewright run`: compiles a model in memory, and runs it on tensors from files.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include "driver/compile/build_summary.h"
#include "te/array.h"

namespace tilewright {

struct ModelOptions;

struct RunResult {
  struct Output {
    std::string name;
    Array value;
    std::filesystem::path file;
  };

  BuildSummary build;
  std::vector<Output> outputs;
};

/// `inputs` maps the model's input names to files. Writes one .npy file per output to `folder`.
RunResult run_model(const ModelOptions& options,
                    const std::map<std::string, std::filesystem::path>& inputs,
                    const std::filesystem::path& folder);

/// A file name for each tensor name: unsafe characters become '_', and clashes get a number.
std::vector<std::string> output_file_names(const std::vector<std::string>& tensor_names);

}  // namespace tilewright
