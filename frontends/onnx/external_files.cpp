#include "frontends/onnx/external_files.h"

#include <set>

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright::onnx {
namespace {

struct Locations {
  std::set<std::string> found;

  void add(const StoredTensor& tensor) {
    if (tensor.external) found.insert(tensor.external->location);
    for (const StoredTensor& part : tensor.sparse_parts) add(part);
  }

  void add(const Attributes& attributes) {
    for (const auto& [name, value] : attributes) {
      if (const auto* tensor = std::get_if<StoredTensor>(&value)) add(*tensor);
      if (const auto* graph = std::get_if<Subgraph>(&value)) add(**graph);
    }
  }

  void add(const FileGraph& graph) {
    for (const StoredTensor& tensor : graph.initializers) add(tensor);
    for (const FileNode& node : graph.nodes) add(node.attributes);
  }
};

}  // namespace

std::vector<std::filesystem::path> external_files(const ModelFile& file) {
  Locations locations;
  locations.add(file.graph);
  for (const auto& [name, function] : file.functions) {
    locations.add(function.defaults);
    locations.add(function.body);
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& location : locations.found) {
    try {
      const std::filesystem::path path = locate(location, file.folders);
      if (is_regular_file(path)) files.push_back(path);
    } catch (const UserError&) {
      continue;
    }
  }
  return files;
}

}  // namespace tilewright::onnx
