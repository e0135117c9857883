#include "schedules/cpu/instruction_counts.h"

#include <algorithm>
#include <bit>

#include "te/ranges.h"

namespace tilewright {

double instructions_for(const Expr& node, const Target& target) {
  constexpr double kMathFunction = 14;
  constexpr double kDivision = 6;
  constexpr double kSeveralInstructions = 3;
  const auto* operation = node.as<Operation>();
  if (operation == nullptr || node.type() == DType::Bool) return 0;
  const Op op = operation->op;
  if (is_math_function(op)) return kMathFunction;
  if (is_dot(op)) {  // The addition that follows counts as one.
    const DotInstruction* row = target.dot_for(op);
    if (row == nullptr) return kSeveralInstructions;
    if (op == Op::DotSmall) return 2;
    return (op == Op::DotBf16 ? target.core.bf16_dot_operations : 1) - (row->accumulates ? 1 : 0);
  }
  if (op == Op::Select || op == Op::Bitcast) return 0;
  if (op == Op::WidenBytes) return 0.5;  // A shuffle runs beside the products.
  if (op == Op::Div || op == Op::Mod) {
    const auto* divisor = operation->operands[1].as<Literal>();
    const bool is_shift =
        divisor != nullptr && is_integer(node.type()) && std::has_single_bit(divisor->value.bits());
    return is_shift ? 1 : kDivision;
  }
  return op == Op::Sqrt ? kDivision : 1;
}

std::vector<Expr> step_of(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr) return stage.values();
  const Reducer::Tuple accumulators =
      map_each(reduce->reducer.identities, [&](const Scalar& identity) {
        return load(Buffer("total", identity.type(), stage.tensor.shape()),
                    as_indices(reduce->axes));
      });
  return reduce->reducer.combine(accumulators, range_of(*reduce).values);
}

double instructions_in(const Stage& stage, const Target& target) {
  double count = 0;
  for (const Expr& value : step_of(stage)) {
    for_each_expr(value, [&](const Expr& part) { count += instructions_for(part, target); });
  }
  return count;
}

int widest_bytes(const Stage& stage) {
  int bytes = 1;
  for (const Expr& value : step_of(stage)) {
    for_each_expr(value,
                  [&](const Expr& part) { bytes = std::max(bytes, byte_size(part.type())); });
  }
  return bytes;
}

}  // namespace tilewright
