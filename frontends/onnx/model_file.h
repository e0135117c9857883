// An ONNX file as plain structs. Only model_file.cpp sees protobuf, which is slow to compile.
#pragma once

#include <filesystem>
#include <string>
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
