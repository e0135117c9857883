#include "frontends/onnx/old_opsets.h"

#include <array>
#include <cmath>

#include "frontends/onnx/call.h"
#include "ir/error.h"
#include "te/ops/reshape.h"

namespace tilewright::onnx {
namespace {

class Upgrader {
 public:
  Upgrader(FileNode& node, int64_t opset, Values& operands, ModelBuilder& builder)
      : old_(node), node_(node), operands_(operands), call_({opset}, old_, {}, builder) {}

  void run() {
    const std::string& op = node_.op;
    if (op == "PRelu") align_second_operand(1);
    if (call_.flag("broadcast") && call_.has_attribute("axis")) {
      align_second_operand(call_.integer("axis"));
      node_.attributes.erase("axis");
    }
    if (op == "Cast" && call_.opset() < 6) node_.attributes["to"] = type_code(call_.text("to"));
    if (op == "Concat" && call_.opset() < 4) node_.attributes["axis"] = call_.integer("axis", 1);
    if (op == "Pad" && call_.opset() < 2) node_.attributes["pads"] = call_.integers("paddings");
    if (op == "Reshape" && call_.opset() < 5) add_shape_operand();
    if (op == "Upsample") gather_scales();
    if (op.ends_with("LpPool") && call_.opset() < 2)
      node_.attributes["p"] = static_cast<int64_t>(std::lround(call_.real("p", 2)));
    for (const char* name :
         {"broadcast", "consumed_inputs", "is_test", "output_sequence", "paddings"})
      node_.attributes.erase(name);
  }

 private:
  /// The second operand's axes line up with those of the first from `axis` on.
  void align_second_operand(int64_t axis) {
    if (operands_.size() != 2) return;
    const int rank = as_tensor(operands_[0], "input 0").rank();
    const Tensor second = as_tensor(operands_[1], "input 1");
    if (second.rank() == 0 || second.rank() >= rank) return;
    Shape shape = second.shape();
    shape.resize(std::max(rank - ops::resolve_axis(axis, rank), second.rank()), 1);
    operands_[1] =
        call_.builder().add_node({node_.name, node_.op}, {ops::reshape(second, shape)})[0];
  }

  void add_shape_operand() {
    const std::vector<int64_t> shape = call_.integers("shape");
    operands_.emplace_back(call_.builder().add_constant(
        "shape", Array::of_integers(DType::I64, {std::ssize(shape)}, shape)));
    node_.inputs.emplace_back("shape");
    node_.attributes.erase("shape");
  }

  void gather_scales() {
    if (!call_.has_attribute("height_scale")) return;
    node_.attributes["scales"] =
        std::vector<double>{1, 1, call_.real("height_scale"), call_.real("width_scale")};
    if (call_.has_attribute("mode") && call_.text("mode") == "bilinear")
      node_.attributes["mode"] = std::string("linear");
    node_.attributes.erase("height_scale");
    node_.attributes.erase("width_scale");
  }

  static int64_t type_code(const std::string& name) {
    constexpr auto kNames = std::to_array<std::string_view>(
        {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING",
         "BOOL", "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
    if (!contains(kNames, name))
      refuse("'to' is {}, which names no type; write FLOAT or the like", quote(name));
    return std::ranges::find(kNames, name) - kNames.begin();
  }

  const FileNode old_;
  FileNode& node_;
  Values& operands_;
  Call call_;
};

}  // namespace

FileNode upgraded(FileNode node, int64_t opset, Values& operands, ModelBuilder& builder) {
  Upgrader(node, opset, operands, builder).run();
  return node;
}

}  // namespace tilewright::onnx
