// `tilewright verify`: compares a compiled model's results with test data, or with the interpreter.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/commands/verify/compare_arrays.h"
#include "driver/compile/build_summary.h"

namespace tilewright {

struct ModelOptions;

struct VerifyOptions {
  /// A test_data_set_* folder, or one that holds some. If empty, and no input is given, those
  /// beside the model.
  std::filesystem::path data;
  /// The inputs to use in place of test data. The other inputs are random.
  std::map<std::string, std::filesystem::path> inputs = {};
  Tolerance tolerance = {};
};

struct VerifyResult {
  struct Check {
    std::string output;
    /// A file, or "the interpreter".
    std::string reference;
    double largest_error;
    /// Whether it agrees only as far as steps of quantisation add up over the model.
    bool drifts = false;
  };

  BuildSummary build;
  std::vector<Check> checks;
  /// The elements of single kernels that were compared, or 0 if there was no need for that.
  int64_t checked_elements = 0;
};

/// A mismatch is a UserError that names the first kernel that differs.
VerifyResult verify_model(const ModelOptions& options, const VerifyOptions& request = {});

}  // namespace tilewright
