// Keeps track of which tensors of bytes stand for ONNX's integers of 4 or 2 bits. Only the
// operators that would compute the same on both may take them.
#pragma once

#include <unordered_map>
#include <vector>

#include "frontends/onnx/file_node.h"
#include "te/tensor.h"

namespace tilewright::onnx {

class SubByteTensors {
 public:
  using Operands = std::vector<std::optional<Tensor>>;

  /// Does nothing unless `type_code` is such a type.
  void note(const Tensor& tensor, int64_t type_code);
  /// Notes the first result of `node`, if that is of such a type.
  void note_result(const FileNode& node, const Operands& operands, const Tensor& result);

  /// The code of each operand's type if it is one of those, and else 0. Refuses them if `node`
  /// cannot take them.
  [[nodiscard]] std::vector<int64_t> codes_for(const FileNode& node,
                                               const Operands& operands) const;
  /// Refuses an output of such a type.
  void check_output(const std::string& name, const Tensor& tensor) const;

 private:
  [[nodiscard]] int64_t code_of(const std::optional<Tensor>& tensor) const;

  std::unordered_map<Buffer, int64_t> codes_;
};

}  // namespace tilewright::onnx
