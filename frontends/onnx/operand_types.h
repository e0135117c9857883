// ONNX's rules on operand types, where they are stricter than the operator library's. That takes
// Not of an integer for a bitwise one, say, and a file that has it was meant to do something else.
#pragma once

#include "frontends/onnx/file_node.h"
#include "frontends/onnx/value.h"

namespace tilewright::onnx {

/// For a node whose operands must all be tensors, or left out.
void check_operand_types(const FileNode& node, const Values& operands);

}  // namespace tilewright::onnx
