// `tilewright verify`: compares a compiled model's results with test data, or with the interpreter.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/build_model.h"
#include "driver/compare_arrays.h"

namespace tilewright {

struct VerifyOptions {
  /// A test_data_set_* folder, or one that holds some. If empty, and no input is given, those
  /// beside the model.
  std::filesystem::path data;
  /// Without test data. The other inputs are random.
  std::map<std::string, std::filesystem::path> inputs = {};
  Tolerance tolerance = {};
};

struct VerifyResult {
  struct Check {
    std::string output;
    /// A file, or "the interpreter".
    std::string reference;
    double largest_error;
  };

  BuildSummary build;
  std::vector<Check> checks;
  /// Of single kernels. 0 if there was no need to look at those.
  int64_t checked_elements = 0;
};

/// A mismatch is a UserError that names the first kernel that differs.
VerifyResult verify_model(const ModelOptions& options, const VerifyOptions& request = {});

}  // namespace tilewright
