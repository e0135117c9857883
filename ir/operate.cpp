// Building an operation: give bare literals a type, check the operands, then fold.
#include <algorithm>
#include <cstdlib>

#include "ir/error.h"
#include "ir/expr.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright {
namespace {

bool is_choice(Op op) { return op == Op::Choose || op == Op::Select; }
bool needs_floats(Op op) { return op == Op::Fma || op >= Op::Sqrt; }

bool is_bare(const Expr& expr) {
  const auto* literal = expr.as<Literal>();
  return literal != nullptr && literal->is_bare;
}

Expr adopt(const Expr& bare, DType type) {
  const Scalar& value = bare.as<Literal>()->value;
  const Scalar converted = value.cast(type);
  const bool is_exact = is_integer(type) && is_integer(value.type()) &&
                        converted.integer() == value.integer() && converted.real() == value.real();
  if (!is_float(type) && !is_exact) {
    refuse("the literal {} is no {} value; convert the other operand, as in f32(...)",
           to_string(value), to_string(type));
  }
  return converted;
}

/// The type that `values` share once their bare literals have adopted it.
DType unify(Op op, std::span<Expr> values) {
  const auto firm = std::ranges::find_if_not(values, is_bare);
  DType type = firm != values.end() ? firm->type() : values.front().type();
  if (firm == values.end()) {
    const auto has_fraction = [](const Expr& value) { return is_float(value.type()); };
    if (needs_floats(op) || std::ranges::any_of(values, has_fraction)) type = DType::F32;
  }
  for (Expr& value : values) {
    if (is_bare(value)) value = adopt(value, type);
    if (value.type() != type) {
      refuse("the operands of '{}' are {} and {}; convert one of them, as in {}(...)",
             to_string(op), to_string(type), to_string(value.type()),
             to_string(is_float(type) ? type : value.type()));
    }
  }
  return type;
}

void check_type(Op op, DType type) {
  const auto expect = [&](bool fits, std::string_view wanted, std::string_view conversion) {
    if (fits) return;
    refuse("'{}' takes {}, not {}; convert the operand, as in {}(...)", to_string(op), wanted,
           to_string(type), conversion);
  };
  if (needs_floats(op)) {
    expect(is_float(type), "floats", "f32");
  } else if (op == Op::Mod || (op >= Op::ShiftLeft && op <= Op::Popcount)) {
    expect(is_integer(type), "integers", "i64");
  } else if (op >= Op::And && op <= Op::Not) {
    expect(!is_float(type), "booleans or integers", "bool");
  } else if (op <= Op::Abs && op != Op::Min && op != Op::Max) {
    expect(type != DType::Bool, "numbers", "i32");
  }
}

/// Arithmetic on bare literals gives a bare literal, so `-1.0 / 3.0` can still become an f64.
std::optional<Expr> fold_bare(Op op, const std::vector<Expr>& operands) {
  if (!std::ranges::all_of(operands, is_bare)) return std::nullopt;
  if (op > Op::Fma && !needs_floats(op)) return std::nullopt;
  const auto has_type = [&](DType type) {
    return std::ranges::any_of(operands, [&](const Expr& value) { return value.type() == type; });
  };
  const bool is_real = needs_floats(op) || has_type(DType::F32);
  if (is_real ? op == Op::Mod : has_type(DType::U64)) return std::nullopt;
  const DType wide = is_real ? DType::F64 : DType::I64;
  const Scalar result = evaluate(op, wide, map_each(operands, [&](const Expr& value) {
                                   return value.as<Literal>()->value.cast(wide);
                                 }));
  return is_real ? Expr(result.real()) : Expr(result.integer());
}

/// The index that an i64 operand is. Indices never overflow while values wrap, so only small ones
/// may cross over.
std::optional<Index> small_index(const Expr& expr) {
  constexpr int64_t kLimit = int64_t{1} << 31;
  std::optional<Index> index;
  if (const auto* literal = expr.as<Literal>()) index = literal->value.integer();
  if (const auto* value = expr.as<IndexValue>()) index = value->index;
  if (!index || index->terms().size() > 32) return std::nullopt;
  const auto is_small = [](int64_t number) { return number > -kLimit && number < kLimit; };
  for (const Term& term : index->terms()) {
    const Interval range = term.atom->bounds;
    if (!is_small(term.coefficient)) return std::nullopt;
    if (term.atom->has_loads && !(is_small(range.low) && is_small(range.high))) return std::nullopt;
  }
  return is_small(index->offset()) ? index : std::nullopt;
}

/// Keeps products of sums from multiplying out without end.
bool is_simple_product(const Index& a, const Index& b) {
  const auto degree = [](const Index& index) {
    size_t most = 0;
    for (const Term& term : index.terms()) {
      const auto* product = std::get_if<atoms::Product>(&term.atom->kind);
      most = std::max(most, product != nullptr ? product->factors.size() : 1);
    }
    return most;
  };
  return degree(a) + degree(b) <= 4;
}

std::optional<Expr> fold_indices(Op op, const std::vector<Expr>& operands) {
  const std::optional<Index> a = small_index(operands.front());
  const std::optional<Index> b = small_index(operands.back());
  if (!a || !b) return std::nullopt;
  const auto provided = [](bool holds, const auto& make) {
    return holds ? std::optional(Expr(make())) : std::nullopt;
  };
  const bool divides_safely = b->bounds().low > 0 || b->is_constant();
  switch (op) {
    case Op::Add: return *a + *b;
    case Op::Sub: return *a - *b;
    case Op::Neg: return -*a;
    case Op::Abs: return max(*a, -*a);
    case Op::Min: return min(*a, *b);
    case Op::Max: return max(*a, *b);
    case Op::Mul: return provided(is_simple_product(*a, *b), [&] { return *a * *b; });
    case Op::Div: return provided(divides_safely, [&] { return floor_div(*a, *b); });
    case Op::Mod: return provided(divides_safely, [&] { return floor_mod(*a, *b); });
    case Op::Less: return *a < *b;
    case Op::LessEqual: return *a <= *b;
    case Op::Equal: return equal(*a, *b);
    case Op::NotEqual: return *a < *b || *b < *a;
    default: return std::nullopt;
  }
}

std::optional<Expr> fold_logic(Op op, const Expr& a, const Expr& b) {
  if (op == Op::Not) {
    if (const auto* test = a.as<NonNegative>()) return non_negative(-1 - test->index);
    if (const auto* twice = a.operands_of(Op::Not)) return twice->front();
  }
  if (op != Op::And && op != Op::Or) return std::nullopt;
  const double neutral = op == Op::And ? 1 : 0;
  if (a.is(neutral) || b.is(1 - neutral) || a == b) return b;
  if (b.is(neutral) || a.is(1 - neutral)) return a;
  return std::nullopt;
}

/// Only the compiler makes these, so wrong operands are a bug.
DType type_of_word_operation(Op op, const std::vector<Expr>& operands) {
  const DType type = operands.front().type();
  if (op == Op::Pack) {
    const auto bytes = std::ssize(operands) * byte_size(type);
    ensure(bytes == 2 || bytes == 4, "a word has 16 or 32 bits");
    return bytes == 2 ? DType::U16 : DType::U32;
  }
  ensure(type == (is_dot(op) ? DType::U32 : DType::U16), "the operands are words");
  if (op == Op::WidenBytes) return DType::U32;
  return op == Op::DotBf16 ? DType::F32 : DType::I32;
}

DType result_type(Op op, const std::vector<Expr>& operands) {
  if (op >= Op::Pack && op <= Op::DotBf16) return type_of_word_operation(op, operands);
  return is_comparison(op) ? DType::Bool : operands.front().type();
}

/// x + 0 is not here for floats: it turns -0 into +0.
std::optional<Expr> drop_identity(Op op, const Expr& a, const Expr& b) {
  if ((op == Op::Mul || op == Op::Div) && b.is(1)) return a;
  if (op == Op::Mul && a.is(1)) return b;
  if (is_float(a.type())) return std::nullopt;
  if ((op == Op::Add || op == Op::Sub) && b.is(0)) return a;
  if (op == Op::Add && a.is(0)) return b;
  return std::nullopt;
}

Expr make_choice(Op op, std::vector<Expr> operands) {
  if (operands[0].type() != DType::Bool) {
    refuse("the condition of a select must be bool, not {}; compare it, as in x != 0",
           to_string(operands[0].type()));
  }
  const DType type = unify(op, std::span(operands).subspan(1));
  if (operands[0].as<Literal>() != nullptr) return operands[operands[0].is(1) ? 1 : 2];
  if (operands[1] == operands[2]) return operands[1];
  return make_expr(type, Operation{op, std::move(operands)});
}

}  // namespace

Expr operate(Op op, std::vector<Expr> operands) {
  ensure(op != Op::Cast && op != Op::Bitcast, "a cast needs its type");
  if (is_choice(op)) return make_choice(op, std::move(operands));
  if (auto folded = fold_bare(op, operands)) return *folded;

  const DType type = unify(op, operands);
  check_type(op, type);
  const DType result = result_type(op, operands);
  if (std::ranges::all_of(operands, [](const Expr& value) { return value.as<Literal>(); })) {
    return evaluate(op, result, map_each(operands, [](const Expr& value) {
                      return value.as<Literal>()->value;
                    }));
  }
  std::optional<Expr> folded = drop_identity(op, operands.front(), operands.back());
  if (!folded && type == DType::I64) folded = fold_indices(op, operands);
  if (!folded && type == DType::Bool) folded = fold_logic(op, operands.front(), operands.back());
  return folded ? *folded : make_expr(result, Operation{op, std::move(operands)});
}

Expr with_operands(const Expr& like, std::vector<Expr> operands) {
  if (const auto* check = like.as<Require>()) {
    return require(operands[0], operands[1], check->message);
  }
  const Op op = like.as<Operation>()->op;
  if (op == Op::Cast) return cast(like.type(), operands[0]);
  if (op == Op::Bitcast) return bitcast(like.type(), operands[0]);
  return operate(op, std::move(operands));
}

}  // namespace tilewright
