#include "codegen/c/operations.h"

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright::c {
namespace {

Fragment call(const std::string& function, const std::vector<Fragment>& operands) {
  const auto texts = map_each(operands, [](const Fragment& operand) { return operand.text; });
  return {fmt::format("{}({})", function, join(texts))};
}

Fragment prefix(const std::string& sign, const Fragment& operand) {
  return {sign + operand.at(Binding::Primary), Binding::Prefix};
}

Fragment convert(DType to, const Fragment& value) {
  return prefix("(" + value_type(to) + ")", value);
}

Fragment call_conversion(DType to, DType from, const Fragment& value) {
  return call_helper(fmt::format("{}_from", to_string(to)), from, {value});
}

Fragment float_operation(Op op, DType type, const std::vector<Fragment>& operands) {
  const auto libm = [&](std::string_view name) {
    return call(fmt::format("{}{}", name, type == DType::F32 ? "f" : ""), operands);
  };
  const Fragment& a = operands.front();
  const Fragment& b = operands.back();
  if (is_comparison(op)) return infix(a, to_string(op), b, Binding::Comparison);
  switch (op) {
    case Op::Add: return infix(a, "+", b, Binding::Sum);
    case Op::Sub: return infix(a, "-", b, Binding::Sum);
    case Op::Mul: return infix(a, "*", b, Binding::Product);
    case Op::Div: return infix(a, "/", b, Binding::Product);
    case Op::Neg: return prefix("-", a);
    case Op::Abs: return libm("fabs");
    case Op::Round: return libm("nearbyint");
    case Op::Min:
    case Op::Max:
    case Op::Sigmoid: return call_helper(to_string(op), type, operands);
    default: return libm(to_string(op));
  }
}

std::string_view integer_verb(Op op) {
  switch (op) {
    case Op::Add: return "add";
    case Op::Sub: return "sub";
    case Op::Mul: return "mul";
    case Op::Div: return "div";
    case Op::Mod: return "mod";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::Neg: return "neg";
    case Op::Abs: return "abs";
    case Op::Equal: return "equal";
    case Op::NotEqual: return "differ";
    case Op::Less: return "less";
    case Op::LessEqual: return "at_most";
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Xor: return "xor";
    case Op::Not: return "not";
    case Op::ShiftLeft: return "shift_left";
    case Op::ShiftRight: return "shift_right";
    case Op::Popcount: return "popcount";
    default: internal_error("a float operation on integers");
  }
}

Fragment boolean_operation(Op op, const std::vector<Fragment>& operands) {
  if (op == Op::Not) return prefix("!", operands.front());
  if (op != Op::And && op != Op::Or) return call_helper(integer_verb(op), DType::I32, operands);
  // Compilers ask for parentheses where the two operators mix.
  const auto side = [&](const Fragment& operand) {
    const bool is_mixed = operand.text.find(op == Op::And ? "||" : "&&") != std::string::npos;
    return operand.at(is_mixed ? Binding::Comparison : Binding::Logic);
  };
  const std::string_view sign = op == Op::And ? "&&" : "||";
  return {fmt::format("{} {} {}", side(operands[0]), sign, side(operands[1])), Binding::Logic};
}

}  // namespace

Fragment spell_operation(Op op, DType type, const std::vector<Fragment>& operands) {
  if (type == DType::Bool) return boolean_operation(op, operands);
  if (is_integer(type)) return call_helper(integer_verb(op), type, operands);
  if (!is_half(type)) return float_operation(op, type, operands);
  const auto widen = [&](const Fragment& operand) { return spell_cast(DType::F32, type, operand); };
  const Fragment result = float_operation(op, DType::F32, map_each(operands, widen));
  return is_comparison(op) ? result : spell_cast(type, DType::F32, result);
}

Fragment spell_choice(const Fragment& condition, const Fragment& if_true,
                      const Fragment& if_false) {
  return {fmt::format("{} ? {} : {}", condition.at(Binding::Logic), if_true.at(Binding::Logic),
                      if_false.text),
          Binding::Choice};
}

Fragment spell_cast(DType to, DType from, const Fragment& value) {
  if (to == from) return value;
  if (is_half(from)) return spell_cast(to, DType::F32, call_conversion(DType::F32, from, value));
  if (is_half(to)) {
    if (from == DType::F32) return call_conversion(to, from, value);
    const Fragment wide = spell_cast(DType::F64, from, value);
    return call_conversion(to, DType::F32, call_helper("round_to_odd", DType::F64, {wide}));
  }
  if (to == DType::Bool) return infix(value, "!=", literal(0), Binding::Comparison);
  return is_float(from) && is_integer(to) ? call_conversion(to, from, value) : convert(to, value);
}

Fragment spell_bitcast(DType to, DType from, const Fragment& value) {
  const auto is_c_float = [](DType type) { return is_float(type) && !is_half(type); };
  if (to == DType::Bool) return spell_cast(to, from, value);
  if (is_c_float(to) == is_c_float(from)) return convert(to, value);
  if (is_c_float(to)) return call_helper("bits_as", to, {value});
  return convert(to, call_helper("bits_of", from, {value}));
}

Fragment call_helper(std::string_view verb, DType type, const std::vector<Fragment>& operands) {
  return call(fmt::format("tw_{}_{}", verb, to_string(type)), operands);
}

}  // namespace tilewright::c
