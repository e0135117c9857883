#include "frontends/te/functions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "frontends/te/limits.h"
#include "frontends/te/literals.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "ir/rewrite.h"
#include "te/tensor.h"

namespace tilewright::te {
namespace {

using Operands = std::vector<Expr>;

/// Literals alone stay bare, so that 1.0 / 3 can still become an f64.
Operands unified(Operands operands) {
  if (std::ranges::all_of(operands, is_bare)) return operands;
  const std::optional<DType> type = common_type(operands);
  for (Expr& operand : operands) operand = give_type(operand, type);
  return operands;
}

/// Integers wrap, but not while they are still literals, which have no width to wrap at.
void check_literal_arithmetic(Op op, const Operands& operands) {
  if (!std::ranges::all_of(operands, is_bare) || common_type(operands)) return;
  const auto wide = [](const Expr& operand) -> __int128 {
    const Scalar& value = operand.as<Literal>()->value;
    if (value.type() == DType::U64) return value.bits();
    return value.integer();
  };
  int64_t result = 0;
  const __int128 a = wide(operands.front());
  const __int128 b = wide(operands.back());
  if ((op == Op::Add && __builtin_add_overflow(a, b, &result)) ||
      (op == Op::Sub && __builtin_sub_overflow(a, b, &result)) ||
      (op == Op::Mul && __builtin_mul_overflow(a, b, &result)) ||
      (op == Op::Neg && __builtin_sub_overflow(0, a, &result))) {
    refuse("the result is out of range for i64; write a float, or give an operand its type");
  }
}

Expr plain(Op op, const Operands& operands) {
  check_literal_arithmetic(op, operands);
  return operate(op, unified(operands));
}

Expr minus(const Operands& operands) {
  if (operands.size() == 2) return plain(Op::Sub, operands);
  const Expr negated = plain(Op::Neg, operands);
  // The least i64 is written as the negative of a number that only a u64 holds.
  const bool is_least = is_bare(operands[0]) && operands[0].type() == DType::U64;
  return is_least ? Expr(std::numeric_limits<int64_t>::min()) : negated;
}

bool has_floats(const Operands& operands) {
  return is_float(common_type(operands).value_or(DType::I64));
}

Expr divide(const Operands& operands) {
  if (has_floats(operands)) return plain(Op::Div, operands);
  refuse("'/' is for floats, not {}; use // to round down, or convert with f32(...)",
         to_string(common_type(operands).value_or(DType::I64)));
}

/// The quotient and remainder of floats, as NumPy has them. Both start from the exact remainder,
/// because floor(a / b) is one too high where the division rounds up to a whole number.
std::pair<Expr, Expr> divide_floats(const Operands& operands) {
  const Operands both = unified(operands);
  const Expr& a = both[0];
  const Expr& b = both[1];
  const Expr rest = fmod(a, b);
  const Expr whole = choose(equal(b, 0), a / b, round((a - rest) / b));
  const Expr overshot = (rest < 0 && b > 0) || (rest > 0 && b < 0);
  return {choose(overshot, whole - 1, whole), choose(overshot, rest + b, rest)};
}

Expr quotient(const Operands& operands) {
  return has_floats(operands) ? divide_floats(operands).first : plain(Op::Div, operands);
}

Expr remainder(const Operands& operands) {
  return has_floats(operands) ? divide_floats(operands).second : plain(Op::Mod, operands);
}

Expr choice(const Operands& operands) {
  const std::optional<DType> type = common_type(std::span(operands).subspan(1));
  return select(operands[0], give_type(operands[1], type), give_type(operands[2], type));
}

/// As in C, the right side of && and || is read only where the left leaves the answer open.
Expr logic(Op op, Operands operands) {
  for (const Expr& operand : operands) {
    if (operand.type() == DType::Bool) continue;
    refuse("'{}' takes bool, not {}; compare the operand, as in x != 0", to_string(op),
           to_string(operand.type()));
  }
  if (op == Op::Not) return !operands[0];
  const Expr is_open = op == Op::And ? operands[0] : !operands[0];
  const Expr lazy = select(is_open, operands[1], false);
  const auto is_reduction = [](const Load& read) { return read.buffer.provenance() != nullptr; };
  if (lazy.operands_of(Op::Select) != nullptr ||
      std::ranges::any_of(loads_in(operands[1]), is_reduction)) {
    operands[1] = lazy;
  }
  return operate(op, std::move(operands));
}

/// A literal stands for its bits, so it may fit the type with either sign.
Operands as_bit_patterns(Operands operands) {
  const DType type = common_type(operands).value_or(DType::F32);
  for (Expr& operand : operands) {
    if (!is_bare(operand) || !is_integer(type) || is_float(operand.type())) continue;
    const Scalar& value = operand.as<Literal>()->value;
    const int bits = 8 * byte_size(type);
    if (value.real() >= -std::ldexp(1, bits - 1) &&
        (bits == 64 || value.real() < std::ldexp(1, bits)))
      operand = value.cast(type);
  }
  return operands;
}

/// Integer literals alone stay bare, so that `1 << 20` can still become any type.
std::optional<Expr> fold_literal_bits(Op op, const Operands& operands) {
  const auto is_small = [](const Expr& operand) {
    return is_bare(operand) && operand.type() == DType::I64;
  };
  if (!std::ranges::all_of(operands, is_small)) return std::nullopt;
  const Expr result = operate(op, operands);
  const Scalar& value = result.as<Literal>()->value;
  if (op != Op::ShiftLeft || (result >> operands[1]) == typed(operands[0]))
    return Expr(value.integer());
  if (operands[0].is(1) && operands[1].is(63)) return Expr(value.bits());
  refuse("the result is out of range for i64; give an operand its type, as in u64(...)");
}

Expr bitwise(Op op, const Operands& operands) {
  const DType type = common_type(operands).value_or(DType::I64);
  if (is_float(type)) {
    refuse("bit operators take integers, not {}; {}", to_string(type),
           op == Op::Xor ? "for a power, write pow(a, b)" : "convert the operand, as in i32(...)");
  }
  if (type == DType::Bool && op != Op::Xor) return logic(op, operands);
  return fold_literal_bits(op, operands).value_or(plain(op, as_bit_patterns(operands)));
}

/// The count may have any integer type. A negative one shifts everything out, as a large one does.
Expr shift(Op op, Operands operands) {
  if (const std::optional<Expr> folded = fold_literal_bits(op, operands)) return *folded;
  const DType type = operands[0].type();
  Expr& count = operands[1];
  if (!is_bare(operands[0]) && !is_bare(count) && is_integer(type) && is_integer(count.type()) &&
      count.type() != type)
    count = cast(type, choose(count >= 0 && count < 64, count, 64));
  return plain(op, operands);
}

Expr saturate(DType type, const Expr& value) { return saturating_cast(type, give_type(value)); }

Expr extreme(Op op, const Operands& operands) {
  const Operands all = unified(operands);
  Expr result = all.front();
  for (size_t i = 1; i < all.size(); ++i) result = operate(op, {result, all[i]});
  return result;
}

Expr convert(DType type, const Expr& value) {
  const bool must_fit = is_float(type) || (is_integer(type) && !is_float(value.type()));
  return cast(type, must_fit ? give_type(value, type) : value);
}

std::map<std::string, Function> make_functions() {
  const auto on = [](Op op, auto body) {
    return [=](const Operands& operands) { return body(op, operands); };
  };
  const auto flipped = [](Op op, const Operands& pair) { return plain(op, {pair[1], pair[0]}); };
  constexpr size_t kMostCompared = 16;
  std::map<std::string, Function> table = {
      {"+", {"add", 2, 2, on(Op::Add, plain)}},
      {"-", {"sub", 1, 2, minus}},
      {"*", {"mul", 2, 2, on(Op::Mul, plain)}},
      {"/", {"div", 2, 2, divide}},
      {"//", {"div", 2, 2, quotient}},
      {"%", {"mod", 2, 2, remainder}},
      {"==", {"equal", 2, 2, on(Op::Equal, plain)}},
      {"!=", {"not_equal", 2, 2, on(Op::NotEqual, plain)}},
      {"<", {"less", 2, 2, on(Op::Less, plain)}},
      {"<=", {"less_equal", 2, 2, on(Op::LessEqual, plain)}},
      {">", {"greater", 2, 2, on(Op::Less, flipped)}},
      {">=", {"greater_equal", 2, 2, on(Op::LessEqual, flipped)}},
      {"&&", {"and", 2, 2, on(Op::And, logic)}},
      {"||", {"or", 2, 2, on(Op::Or, logic)}},
      {"!", {"not", 1, 1, on(Op::Not, logic)}},
      {"&", {"and", 2, 2, on(Op::And, bitwise)}},
      {"|", {"or", 2, 2, on(Op::Or, bitwise)}},
      {"^", {"xor", 2, 2, on(Op::Xor, bitwise)}},
      {"~", {"not", 1, 1, on(Op::Not, bitwise)}},
      {"<<", {"shift_left", 2, 2, on(Op::ShiftLeft, shift)}},
      {">>", {"shift_right", 2, 2, on(Op::ShiftRight, shift)}},
      {"select", {"select", 3, 3, choice}},
      {"where", {"where", 3, 3, choice}},
      {"min", {"min", 2, kMostCompared, on(Op::Min, extreme)}},
      {"max", {"max", 2, kMostCompared, on(Op::Max, extreme)}},
  };
  const auto add = [&](std::string_view name, size_t count, const auto& body) {
    table.emplace(name, Function{std::string(name), count, count, body});
  };
  for (const Op op :
       {Op::Abs, Op::Sqrt, Op::Floor, Op::Ceil, Op::Round, Op::Trunc, Op::Exp, Op::Exp2, Op::Expm1,
        Op::Log, Op::Log2, Op::Log1p, Op::Tanh, Op::Sigmoid, Op::Erf, Op::Sin, Op::Cos, Op::Atan}) {
    add(to_string(op), 1, on(op, plain));
  }
  for (const Op op : {Op::Pow, Op::Fmod, Op::Atan2}) add(to_string(op), 2, on(op, plain));
  add(to_string(Op::Fma), 3, on(Op::Fma, plain));
  add("rsqrt", 1, [](const Operands& operands) { return rsqrt(operands[0]); });
  add("popcount", 1, [](const Operands& operands) { return popcount(operands[0]); });
  for (int code = 0; code <= static_cast<int>(DType::Bool); ++code) {
    const auto type = static_cast<DType>(code);
    add(to_string(type), 1, [=](const Operands& operands) { return convert(type, operands[0]); });
    if (!is_integer(type)) continue;
    add(fmt::format("{}_sat", to_string(type)), 1,
        [=](const Operands& operands) { return saturate(type, operands[0]); });
  }
  return table;
}

/// Spends `budget` on the atoms of `index`, counting a shared one each time, as the passes do.
void weigh(const Index& index, int& budget) {
  for (const Term& term : index.terms()) {
    if (--budget < 0) {
      refuse("multiplied out, this index has more than {} parts; give some of it its own 'let'",
             kLargestIndex);
    }
    if (const auto* product = std::get_if<atoms::Product>(&term.atom->kind)) {
      for (const Atom& factor : product->factors) weigh(Index(factor), budget);
    } else if (const auto* binary = std::get_if<atoms::Binary>(&term.atom->kind)) {
      weigh(binary->a, budget);
      weigh(binary->b, budget);
    }
  }
}

}  // namespace

void Function::check_call(const syntax::Call& call) const {
  const std::string& name = call.function;
  const size_t operands = call.operands.size();
  if (operands >= least_operands && operands <= most_operands) {
    if (call.attributes.empty()) return;
    refuse("{} has no attributes; remove {}", quote(name), quote(call.attributes[0].name.text));
  }
  if (least_operands == most_operands) {
    refuse("{} takes {} operand{}, not {}", quote(name), least_operands,
           least_operands == 1 ? "" : "s", operands);
  }
  refuse("{0} takes {1} to {2} operands, not {3}; to reduce, write {4}[k: n](...) or reduce_{4}(x)",
         quote(name), least_operands, most_operands, operands, name);
}

Expr Function::operator()(const Operands& operands) const {
  Expr result = body(operands);
  int budget = kLargestIndex;
  if (const auto* value = result.as<IndexValue>()) weigh(value->index, budget);
  return result;
}

const std::map<std::string, Function>& all_functions() {
  static const std::map<std::string, Function> table = make_functions();
  return table;
}

Reduction find_reduction(const std::string& name) {
  static const std::map<std::string, Reduction> table = {
      {"sum", sum},
      {"prod", product},
      {"min", minimum},
      {"max", maximum},
      {"mean", mean},
      {"any", any},
      {"all", all},
      {"argmin",
       [](const std::vector<Var>& axes, const Expr& value) { return argmin(axes, value); }},
      {"argmax",
       [](const std::vector<Var>& axes, const Expr& value) { return argmax(axes, value); }},
  };
  if (table.contains(name)) return table.at(name);
  const auto known = map_each(table, [](const auto& entry) { return entry.first; });
  refuse("{} is no reduction (those are {}){}", quote(name), join(known), suggest(name, known));
}

void widen_beside_i64(const std::string& function, std::vector<Expr>& operands) {
  static const std::set<std::string> arithmetic = {"+",   "-",   "*",      "//",   "%",
                                                   "min", "max", "select", "where"};
  const auto is_wide = [](const Expr& operand) {
    return operand.type() == DType::I64 && !is_bare(operand);
  };
  if (!arithmetic.contains(function) || std::ranges::none_of(operands, is_wide)) return;
  for (Expr& operand : operands) {
    if (is_integer(operand.type()) && !is_bare(operand)) operand = as_i64(operand);
  }
}

}  // namespace tilewright::te
