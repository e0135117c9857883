#include "te/autodiff/derivatives.h"

#include <algorithm>
#include <numbers>
#include <ranges>
#include <unordered_map>

#include "ir/error.h"
#include "te/ops/operands.h"

namespace tilewright::autodiff {
namespace {

using ops::widen;

/// The limits at a base of zero are finite, but the plain formulas would give 0 * inf.
Expr power_derivative(size_t operand, const Expr& base, const Expr& exponent, const Expr& result) {
  if (operand == 1) return choose(equal(base, 0) && exponent >= 0, 0, result * log(base));
  if (exponent.is(2)) return 2 * base;
  return choose(equal(exponent, 0), 0, exponent * pow(base, exponent - 1));
}

/// `g` times the derivative of an arithmetic operation by one of its operands `x`. Nothing if that
/// is zero wherever it exists.
std::optional<Expr> chain(Op op, const std::vector<Expr>& x, size_t operand, const Expr& result,
                          const Expr& g) {
  const bool is_first = operand == 0;
  switch (op) {
    case Op::Add: return g;
    case Op::Sub: return is_first ? g : -g;
    case Op::Neg: return -g;
    case Op::Mul: return g * x[1 - operand];
    case Op::Fma: return operand == 2 ? g : g * x[1 - operand];
    case Op::Div: return is_first ? g / x[1] : -(g / x[1] * result);
    case Op::Abs: return choose(x[0] > 0, g, choose(x[0] < 0, -g, 0));
    case Op::Cast: return cast(x[0].type(), g);
    case Op::Sqrt: return g * 0.5 / result;
    case Op::Exp: return g * result;
    case Op::Exp2: return g * (result * std::numbers::ln2);
    case Op::Expm1: return g * exp(x[0]);
    case Op::Log: return g / x[0];
    case Op::Log2: return g / (x[0] * std::numbers::ln2);
    case Op::Log1p: return g / (1 + x[0]);
    case Op::Pow: return g * power_derivative(operand, x[0], x[1], result);
    case Op::Tanh: return g * (1 - result * result);
    case Op::Sigmoid: return g * (result * (1 - result));
    case Op::Erf: return g * (2 * std::numbers::inv_sqrtpi * exp(-(x[0] * x[0])));
    case Op::Sin: return g * cos(x[0]);
    case Op::Cos: return -(g * sin(x[0]));
    case Op::Atan: return g / (1 + x[0] * x[0]);
    case Op::Atan2:
      return g * ((is_first ? x[1] : -x[0]) / (x[0] * x[0] + x[1] * x[1]));
      // trunc(a / b) is one too many where the quotient rounds up to a whole number.
    case Op::Fmod: return is_first ? g : g * round((result - x[0]) / x[1]);
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc:
    case Op::Pack:
    case Op::WidenBytes:
    case Op::DotU8I8:
    case Op::DotSmall:
    case Op::DotI8I8:
    case Op::DotU8U8:
    case Op::DotI16:
    case Op::DotBf16:
    case Op::Bitcast: return std::nullopt;
    case Op::Min:
    case Op::Max:
    case Op::Choose:
    case Op::Select:
    case Op::Mod:
    case Op::Equal:
    case Op::NotEqual:
    case Op::Less:
    case Op::LessEqual:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not:
    case Op::Popcount:
    case Op::ShiftLeft:
    case Op::ShiftRight: break;
  }
  internal_error("not arithmetic on floats");
}

/// Where a select takes its operand 1 or 2. If it only stands there to fail the call, so does the
/// gradient, even when nothing else of the forward pass is computed.
Expr is_chosen(const std::vector<Expr>& operands, size_t operand) {
  const Expr& condition = operands[0];
  if (operand == 2) return !condition;
  const auto* check = operands[2].as<Require>();
  const bool only_checks = check != nullptr && check->condition == condition;
  return only_checks ? require(condition, true, check->message) : condition;
}

std::optional<Flow> flow_to_operand(const Operation& operation, size_t operand, const Expr& result,
                                    const Flow& flow) {
  const auto& [op, operands] = operation;
  if (op == Op::Choose || op == Op::Select) return flow.provided(is_chosen(operands, operand));
  if (op == Op::Min || op == Op::Max) {
    const Expr& a = operands[0];
    const Expr& b = operands[1];
    // Against a literal the result tells as much as `a`, which spares keeping the input of a ReLU.
    const Expr& first = b.as<Literal>() != nullptr ? result : a;
    const Expr is_second = op == Op::Max ? first <= b : first >= b;
    return flow.provided(operand == 1 ? is_second : !is_second);
  }
  const auto amount = chain(op, map_each(operands, widen), operand, widen(result), flow.amount);
  return amount ? std::optional(flow.with_amount(*amount)) : std::nullopt;
}

/// The float nodes of `value` that depend on a varied tensor, operands first.
std::vector<Expr> varied_nodes(const Expr& value, const std::unordered_set<Buffer>& varied) {
  std::vector<Expr> nodes;
  std::unordered_set<Expr> found;
  const auto is_found = [&](const Expr& part) { return found.contains(part); };
  for_each_expr(value, [&](const Expr& part) {
    const auto* read = part.as<Load>();
    const auto* operation = part.as<Operation>();
    const auto* check = part.as<Require>();
    const bool varies =
        (read != nullptr && varied.contains(read->buffer)) ||
        (operation != nullptr && std::ranges::any_of(operation->operands, is_found)) ||
        (check != nullptr && is_found(check->value));
    if (!varies || !is_float(part.type())) return;
    found.insert(part);
    nodes.push_back(part);
  });
  return nodes;
}

}  // namespace

std::vector<ReadFlow> flows_to_reads(const Expr& value, const Flow& seed,
                                     const std::unordered_set<Buffer>& varied,
                                     const std::optional<Expr>& stored) {
  const std::vector<Expr> nodes = varied_nodes(value, varied);
  std::unordered_map<Expr, std::optional<Flow>> flows;
  for (const Expr& node : nodes) flows.emplace(node, std::nullopt);
  const auto send = [&](const Expr& node, const std::optional<Flow>& flow) {
    if (!flow || !flows.contains(node)) return;
    std::optional<Flow>& total = flows.at(node);
    total = total ? *total + *flow : *flow;
  };
  send(value, seed);

  std::vector<ReadFlow> reads;
  for (const Expr& node : std::views::reverse(nodes)) {
    const std::optional<Flow>& flow = flows.at(node);
    if (!flow) continue;
    if (const auto* read = node.as<Load>()) {
      reads.push_back({*read, *flow});
    } else if (const auto* check = node.as<Require>()) {
      send(check->value, flow->provided(require(check->condition, true, check->message)));
    } else {
      const Operation& operation = *node.as<Operation>();
      const Expr result = node == value ? stored.value_or(node) : node;
      for (size_t i = 0; i < operation.operands.size(); ++i) {
        const Expr& operand = operation.operands[i];
        if (flows.contains(operand)) send(operand, flow_to_operand(operation, i, result, *flow));
      }
    }
  }
  std::ranges::reverse(reads);
  return reads;
}

}  // namespace tilewright::autodiff
