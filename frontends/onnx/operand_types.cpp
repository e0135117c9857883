#include "frontends/onnx/operand_types.h"

#include <algorithm>
#include <map>

#include "ir/error.h"

namespace tilewright::onnx {
namespace {

struct Kind {
  std::string_view name;
  bool (*includes)(DType);
};

constexpr Kind kAny = {"anything", [](DType) { return true; }};
constexpr Kind kBooleans = {"booleans", [](DType type) { return type == DType::Bool; }};
constexpr Kind kFloats = {"floats", is_float};
constexpr Kind kIntegers = {"integers", is_integer};
constexpr Kind kNumbers = {"numbers", [](DType type) { return type != DType::Bool; }};

/// One kind per operand. The last also goes for any further ones.
using Rules = std::map<std::string_view, std::vector<Kind>>;

Rules make_rules() {
  Rules rules = {{"Dropout", {kFloats, kFloats, kBooleans}},
                 {"MaxUnpool", {kFloats, kIntegers}},
                 {"OneHot", {kNumbers, kNumbers, kAny}}};
  const auto add = [&](const std::vector<Kind>& kinds, const std::vector<std::string_view>& ops) {
    for (const std::string_view op : ops) rules.emplace(op, kinds);
  };
  add({kBooleans}, {"And", "Not", "Or", "Xor"});
  add({kFloats}, {"Conv", "ConvTranspose", "GlobalMaxPool"});
  add({kNumbers}, {"ArgMax", "ArgMin", "Einsum", "MaxPool", "Shrink", "TopK"});
  add({kIntegers}, {"BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"});
  add({kNumbers}, {"Abs", "Add", "Clip", "Div", "Greater", "GreaterOrEqual", "Less", "LessOrEqual",
                   "Max", "Min", "Mod", "Mul", "Neg", "Range", "Relu", "Sign", "Sub", "Sum"});
  return rules;
}

}  // namespace

void check_operand_types(const FileNode& node, const Values& operands) {
  static const Rules rules = make_rules();
  const auto rule = rules.find(node.op);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (std::holds_alternative<Omitted>(operands[i])) continue;
    const DType type = as_tensor(operands[i], fmt::format("input {}", i)).type();
    const Kind& kind =
        rule != rules.end() ? rule->second[std::min(i, rule->second.size() - 1)] : kAny;
    if (kind.includes(type)) continue;
    refuse("input {} must hold {}, but {} is {}; cast it", i, kind.name, quote(node.inputs[i]),
           describe(operands[i]));
  }
}

}  // namespace tilewright::onnx
