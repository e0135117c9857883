// How ONNX's operators depend on their operands' ranks; see frontends/loose_axes.h.
#pragma once

#include "frontends/loose_axes.h"
#include "frontends/onnx/file_node.h"

namespace tilewright::onnx {

RankUse rank_use(const FileNode& node, int64_t opset);

}  // namespace tilewright::onnx
