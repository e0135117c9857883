#include "frontends/onnx/rank_use.h"

#include "frontends/onnx/converters.h"

namespace tilewright::onnx {
namespace {

std::optional<int64_t> integer(const FileNode& node, const std::string& name) {
  const auto found = node.attributes.find(name);
  const auto* value =
      found != node.attributes.end() ? std::get_if<int64_t>(&found->second) : nullptr;
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

}  // namespace

RankUse rank_use(const FileNode& node, int64_t opset) {
  static const Converters elementwise = elementwise_converters();
  const std::string& op = node.op;
  if (elementwise.contains(op) || op == "Identity" || op == "Dropout") return RankUse::Broadcasts;
  const bool has_axes = node.attributes.contains("axes") || node.inputs.size() > 1;
  const bool reduces_all = op.starts_with("Reduce") && integer(node, "keepdims") == 0 &&
                           integer(node, "noop_with_empty_axes") != 1;
  if (op == "Reshape" || op == "Size" || (!has_axes && (op == "Squeeze" || reduces_all)))
    return RankUse::None;
  const bool is_softmax = op == "Softmax" || op == "LogSoftmax";
  const bool normalizes = is_softmax || op == "LayerNormalization" || op == "RMSNormalization";
  const int64_t axis = integer(node, "axis").value_or(is_softmax && opset < 13 ? 1 : -1);
  return op == "MatMul" || (normalizes && axis == -1) ? RankUse::LastAxis : RankUse::Any;
}

}  // namespace tilewright::onnx
