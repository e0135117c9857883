#include "codegen/library/formulas.h"

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using Value = Formulas::Value;

Value number(int64_t value) { return {true, value}; }
bool is_number(Value value, int64_t wanted) { return value.is_constant && value.number == wanted; }

int64_t fold(tw_operation operation, int64_t a, int64_t b) {
  switch (operation) {
    case TW_ADD: return checked_add(a, b);
    case TW_MULTIPLY: return checked_mul(a, b);
    case TW_QUOTIENT: return floor_div(a, b);
    case TW_REMAINDER: return floor_mod(a, b);
    case TW_MIN: return std::min(a, b);
    case TW_MAX: return std::max(a, b);
    case TW_BROADCAST: return broadcast_size(a, b).value();
    case TW_CHECK:
    case TW_CONSTANT:
    case TW_DECIDED:
    case TW_EXTENT: break;
  }
  internal_error("not an operation on two values");
}

tw_operation operation_for(atoms::Function function) {
  switch (function) {
    case atoms::Function::Quotient: return TW_QUOTIENT;
    case atoms::Function::Remainder: return TW_REMAINDER;
    case atoms::Function::Min: return TW_MIN;
    case atoms::Function::Max: return TW_MAX;
    case atoms::Function::Broadcast: return TW_BROADCAST;
  }
  internal_error("an unknown function of indices");
}

}  // namespace

Value Formulas::of(const Index& size) {
  Value total = number(size.offset());
  for (const Term& term : size.terms()) {
    const Value product = combine(TW_MULTIPLY, number(term.coefficient), of(term.atom));
    total = combine(TW_ADD, total, product);
  }
  return total;
}

Value Formulas::of(const Atom& atom) {
  return match(
      atom->kind,
      [&](const atoms::Variable& variable) {
        if (variable.source != nullptr) return Value{false, decided_.at(*Var::from(atom))};
        const auto found = std::ranges::find(symbols_, atom, &Var::atom);
        if (found == symbols_.end()) {
          refuse("no input has an axis of the size {}, so a call cannot tell it; fix it with --dim",
                 quote(variable.name));
        }
        return Value{false, found - symbols_.begin()};
      },
      [&](const atoms::Product& product) {
        Value result = number(1);
        for (const Atom& factor : product.factors)
          result = combine(TW_MULTIPLY, result, of(factor));
        return result;
      },
      [&](const atoms::Binary& binary) {
        const Value a = of(binary.a);  // Named, so that the rows come in one order on any compiler.
        return combine(operation_for(binary.function), a, of(binary.b));
      },
      [](const atoms::Loaded&) -> Value { internal_error("a size holds a loaded value"); });
}

Value Formulas::margin_of(const Expr& condition) {
  if (const auto* test = condition.as<NonNegative>()) return of(test->index);
  if (const auto* opposite = condition.operands_of(Op::Not)) {
    return combine(TW_ADD, number(-1),
                   combine(TW_MULTIPLY, number(-1), margin_of(opposite->front())));
  }
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr) return number(condition.is(1) ? 0 : -1);
  ensure(operation->op == Op::And || operation->op == Op::Or, "a check compares sizes");
  const Value first = margin_of(operation->operands[0]);
  return combine(operation->op == Op::And ? TW_MIN : TW_MAX, first,
                 margin_of(operation->operands[1]));
}

Value Formulas::combine(tw_operation operation, Value a, Value b) {
  if (a.is_constant && b.is_constant) return number(fold(operation, a.number, b.number));
  if (operation == TW_ADD && is_number(a, 0)) return b;
  if (operation == TW_MULTIPLY && is_number(a, 1)) return b;
  const int64_t first = position(a);
  return {false, add_row(operation, first, position(b))};
}

void Formulas::require_non_negative(Value size, int64_t text) {
  add_row(TW_EXTENT, position(size), text);
}

void Formulas::check(const Expr& condition, int64_t message) {
  add_row(TW_CHECK, position(margin_of(condition)), message);
}

void Formulas::add_data_dependent(const Var& size) {
  const int64_t row = add_row(TW_DECIDED, std::ssize(decided_), 0);
  decided_.emplace(size, row);
}

int64_t Formulas::position(Value value) {
  return value.is_constant ? add_row(TW_CONSTANT, value.number, 0) : value.number;
}

int64_t Formulas::add_row(tw_operation operation, int64_t a, int64_t b) {
  const auto [entry, is_new] =
      positions_.try_emplace({operation, a, b}, std::ssize(symbols_) + std::ssize(rows_));
  if (is_new) rows_.push_back({operation, a, b});
  return entry->second;
}

}  // namespace tilewright
