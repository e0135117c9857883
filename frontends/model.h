// Reading a model file, whatever its kind.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "schedules/user_schedule.h"

namespace tilewright {

/// A name that the model does not have is refused, in each of these.
struct ImportOptions {
  /// --dim: symbolic sizes to fix.
  std::map<std::string, int64_t> dims;
  /// --sample: typical values of sizes that stay symbolic; see `sample_sets`.
  std::map<std::string, std::vector<int64_t>> samples;
  /// --shape: whole shapes, by input name. They also fix the symbols that those inputs use.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// --output: the tensors to return, in order. If empty, those that the model declares.
  std::vector<std::string> outputs;
  /// --grad: the tensors whose gradients to compute as well.
  std::vector<std::string> gradients = {};
  /// --set: inputs that become constants. The values are converted to the input's type. A scalar
  /// fills the input, and a vector may list the elements of one of any rank.
  std::map<std::string, Array> constants = {};
  /// --state: for an output, the input that takes it in the next call. One `*` on each side stands
  /// for the same text.
  std::map<std::string, std::string> states = {};
  /// Symbolic sizes that are another one under a second name.
  std::map<std::string, std::string> same_sizes = {};
};

struct Model : Graph {
  std::vector<UserSchedule> schedules = {};
  /// What the importer decided for the user, such as which tensors to return.
  std::vector<std::string> warnings = {};
  /// The other files that it takes weights from.
  std::vector<std::filesystem::path> data_files = {};
};

/// Imports the operators that the outputs need. Every refusal starts with `path`.
Model load_model(const std::filesystem::path& path, const ImportOptions& options = {});

/// An input or output as the file declares it.
struct DeclaredPort {
  std::string name;
  /// "f32[batch, 3]", with "?" for what the file leaves open.
  std::string type;
};

/// The nodes of one operator type that cannot be imported.
struct UnsupportedOperator {
  std::string op;
  std::vector<std::string> nodes;
};

struct ModelSummary {
  /// "ONNX, opset 17, from pytorch 2.1"
  std::string format;
  std::vector<DeclaredPort> inputs;
  std::vector<DeclaredPort> outputs;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operator_counts;
  /// Sorted by operator type. `load_model` refuses the model unless this is empty.
  std::vector<UnsupportedOperator> unsupported;
};

/// Describes a model without importing it. It refuses only a file or a graph that is malformed.
ModelSummary summarize_model(const std::filesystem::path& path, const ImportOptions& options = {});

}  // namespace tilewright
