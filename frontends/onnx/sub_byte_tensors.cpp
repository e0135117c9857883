#include "frontends/onnx/sub_byte_tensors.h"

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright::onnx {
namespace {

constexpr auto kMoving = std::to_array<std::string_view>(
    {"Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});

bool quantizes(const std::string& op) {
  return op == "QuantizeLinear" || op == "com.microsoft.QuantizeLinear";
}

bool takes_them(const std::string& op) {
  return contains(kMoving, op) || quantizes(op) || op.ends_with("DequantizeLinear") ||
         op == "Cast" || op == "Shape" || op == "Size" ||
         op == "com.microsoft.GatherBlockQuantized";
}

}  // namespace

void SubByteTensors::note(const Tensor& tensor, int64_t type_code) {
  if (find_sub_byte_type(type_code)) codes_.emplace(tensor.buffer(), type_code);
}

void SubByteTensors::note_result(const FileNode& node, const Operands& operands,
                                 const Tensor& result) {
  const auto attribute = [&](const char* name) {
    return node.attributes.contains(name) ? &node.attributes.at(name) : nullptr;
  };
  if (contains(kMoving, node.op)) note(result, code_of(operands.front()));
  if (const auto* value = std::get_if<StoredTensor>(attribute("value")))
    note(result, value->type_code);
  if (!quantizes(node.op)) return;
  if (operands.size() > 2) note(result, code_of(operands[2]));
  if (const auto* code = std::get_if<int64_t>(attribute("output_dtype"))) note(result, *code);
}

std::vector<int64_t> SubByteTensors::codes_for(const FileNode& node,
                                               const Operands& operands) const {
  const std::vector<int64_t> codes =
      map_each(operands, [&](const auto& operand) { return code_of(operand); });
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0 || takes_them(node.op)) continue;
    refuse("{} is {}, which this operator cannot take here; dequantise or cast it first",
           quote(node.inputs[i]), type_name(codes[i]));
  }
  return codes;
}

void SubByteTensors::check_output(const std::string& name, const Tensor& tensor) const {
  if (const int64_t code = code_of(tensor); code != 0) {
    refuse("the output {} is {}, and a library returns no type below 8 bits; cast it", quote(name),
           type_name(code));
  }
}

int64_t SubByteTensors::code_of(const std::optional<Tensor>& tensor) const {
  return tensor && codes_.contains(tensor->buffer()) ? codes_.at(tensor->buffer()) : 0;
}

}  // namespace tilewright::onnx
