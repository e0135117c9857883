// An ONNX file as plain structs. Only model_file.cpp sees protobuf, which is slow to compile.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "frontends/input_shapes.h"
#include "frontends/onnx/stored_tensor.h"

namespace tilewright::onnx {

/// The first alternative stands for the kinds that no converter reads, such as a subgraph.
using Attribute = std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, StoredTensor, std::vector<std::string>>;

struct FileNode {
  /// A node without a name goes by that of its first output.
  std::string name;
  /// With its domain in front, unless that is ONNX's own: "Conv", "com.microsoft.Attention".
  std::string op;
  /// An empty name leaves an optional input or output out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
};

struct FilePort {
  std::string name;
  /// False for a sequence, a map or an optional.
  bool is_tensor = true;
  int64_t type_code = 0;
  DeclaredShape shape;
};

struct ModelFile {
  std::filesystem::path folder;
  std::string producer;
  /// The version of ONNX's own operator set, or 0 if the model does not use it.
  int64_t opset = 0;
  /// Without the initializers, which older files list as inputs too.
  std::vector<FilePort> inputs;
  std::vector<FilePort> outputs;
  std::vector<StoredTensor> initializers;
  std::vector<FileNode> nodes;
};

ModelFile read_model_file(const std::filesystem::path& path);
StoredTensor read_tensor_file(const std::filesystem::path& path);

}  // namespace tilewright::onnx
