// One node as an ONNX file stores it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "frontends/onnx/stored_tensor.h"

namespace tilewright::onnx {

struct FileGraph;
using Subgraph = std::shared_ptr<const FileGraph>;

/// In a function's body: whatever the call gives for the function's attribute of this name.
struct AttributeReference {
  std::string name;
};

/// The first alternative stands for the kinds that nothing reads, such as a type.
using Attribute = std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, StoredTensor, std::vector<std::string>,
                               Subgraph, AttributeReference>;
using Attributes = std::map<std::string, Attribute>;

struct FileNode {
  /// A node without a name goes by that of its first output.
  std::string name;
  /// With its domain in front, unless that is ONNX's own: "Conv", "com.microsoft.Attention". An
  /// overload follows a colon: "local.Scale:half".
  std::string op;
  /// An empty name leaves an optional input or output out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
};

}  // namespace tilewright::onnx
