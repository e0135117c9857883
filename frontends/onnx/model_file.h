// An ONNX file as plain structs. Only model_file.cpp sees protobuf, which is slow to compile.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/input_shapes.h"
#include "frontends/onnx/file_node.h"

namespace tilewright::onnx {

struct FilePort {
  std::string name;
  /// False for a sequence, a map or an optional.
  bool is_tensor = true;
  int64_t type_code = 0;
  DeclaredShape shape;
};

/// The model's main graph, a subgraph, or the body of a function.
struct FileGraph {
  /// Without the initializers, which older files list as inputs too.
  std::vector<FilePort> inputs;
  std::vector<FilePort> outputs;
  std::vector<StoredTensor> initializers;
  std::vector<FileNode> nodes;
};

struct FileFunction {
  /// Its own version of ONNX's operator set, or else the model's.
  int64_t opset = 0;
  /// The names of all its attributes, with or without a default.
  std::vector<std::string> attributes;
  Attributes defaults;
  FileGraph body;
};

struct ModelFile {
  Folders folders;
  std::string producer;
  /// The version of ONNX's own operator set, or 0 if the model does not use it.
  int64_t opset = 0;
  FileGraph graph;
  /// By the `op` of the nodes that call them.
  std::map<std::string, FileFunction> functions;
};

ModelFile read_model_file(const std::filesystem::path& path);
/// The same for a file's bytes. Its external data would lie in `folder`.
ModelFile parse_model_file(std::string_view bytes, const std::filesystem::path& folder);

StoredTensor read_tensor_file(const std::filesystem::path& path);

}  // namespace tilewright::onnx
