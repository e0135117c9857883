// Naming a node that lies inside function calls and subgraphs.
#pragma once

#include <string>

#include "frontends/input_file.h"
#include "frontends/onnx/file_node.h"
#include "graph/graph.h"
#include "ir/error.h"

namespace tilewright::onnx {

/// Calls `work`, and puts `node` in front of any refusal. The main graph has `depth` 0.
template <typename Work>
auto within(const FileNode& node, int depth, const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    if (depth > 0 && dynamic_cast<const LimitError*>(&error) != nullptr) throw;
    refuse("{}: {}", Node{node.name, node.op}.describe(), error.what());
  }
}

/// What goes in front of the names of the nodes inside `node`, which itself lies at `path`:
/// "encoder/block/". Every inner node repeats it, so a very long one loses its end.
inline std::string path_inside(const std::string& path, const FileNode& node) {
  constexpr size_t kLongest = 256;
  if (path.ends_with(".../")) return path;
  if (path.size() + node.name.size() <= kLongest) return path + node.name + "/";
  return path + ".../";
}

}  // namespace tilewright::onnx
