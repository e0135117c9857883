#include "codegen/math/expand_math.h"

#include "codegen/math/functions.h"
#include "ir/error.h"

namespace tilewright {

Expr expand_math(const Expr& node) {
  const auto* operation = node.as<Operation>();
  if (operation == nullptr || !is_math_function(operation->op)) return node;
  const Expr& x = operation->operands.front();
  const Expr& y = operation->operands.back();
  switch (operation->op) {
    case Op::Exp: return math::expand_exp(x);
    case Op::Exp2: return math::expand_exp2(x);
    case Op::Expm1: return math::expand_expm1(x);
    case Op::Log: return math::expand_log(x);
    case Op::Log2: return math::expand_log2(x);
    case Op::Log1p: return math::expand_log1p(x);
    case Op::Pow: return math::expand_pow(x, y);
    case Op::Tanh: return math::expand_tanh(x);
    case Op::Sigmoid: return math::expand_sigmoid(x);
    case Op::Erf: return math::expand_erf(x);
    case Op::Sin: return math::expand_sin(x);
    case Op::Cos: return math::expand_cos(x);
    case Op::Atan: return math::expand_atan(x);
    case Op::Atan2: return math::expand_atan2(x, y);
    case Op::Fmod: return math::expand_fmod(x, y);
    default: internal_error("a math function without an expansion");
  }
}

}  // namespace tilewright
