// Nodes from before opset 7, in the form that the converters know.
#pragma once

#include "frontends/model_builder.h"
#include "frontends/onnx/file_node.h"
#include "frontends/onnx/value.h"

namespace tilewright::onnx {

/// From this opset on, operands broadcast as in NumPy.
constexpr int64_t kFirstBroadcastingOpset = 7;

/// The node as opset 7 spells it. `operands` change to match.
FileNode upgraded(FileNode node, int64_t opset, Values& operands, ModelBuilder& builder);

}  // namespace tilewright::onnx
