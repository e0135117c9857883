// Which nodes to import, and in what order.
#pragma once

#include <string>
#include <vector>

#include "frontends/onnx/model_file.h"

namespace tilewright::onnx {

/// The nodes that `outputs` need, each after its producers and otherwise in the file's order.
/// Refuses a cycle, and a name that is defined twice or never.
std::vector<const FileNode*> needed_nodes(const ModelFile& file,
                                          const std::vector<std::string>& outputs);

}  // namespace tilewright::onnx
