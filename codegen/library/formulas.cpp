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
    case TW_COPY:
    case TW_STORED:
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
        const auto known = known_.find(*Var::from(atom));
        if (known != known_.end()) return known->second;
        ensure(variable.source == nullptr, "a size is decided before it is used");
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

int64_t Formulas::storage_of(const Var& size) {
  if (!storage_.contains(size)) storage_.emplace(size, append_row({TW_STORED, 0, 0}));
  return storage_.at(size);
}

// Formulas use a copy, so that storing a new value changes nothing that a phase has worked out.
void Formulas::renew(const Var& size) {
  known_[size] = {false, append_row({TW_COPY, storage_of(size), 0})};
}

void Formulas::forget_from(size_t row) {
  const int64_t first = std::ssize(symbols_) + static_cast<int64_t>(row);
  for (; !reusable_.empty() && positions_.at(reusable_.back()) >= first; reusable_.pop_back())
    positions_.erase(reusable_.back());
}

int64_t Formulas::position(Value value) {
  return value.is_constant ? add_row(TW_CONSTANT, value.number, 0) : value.number;
}

int64_t Formulas::add_row(tw_operation operation, int64_t a, int64_t b) {
  const auto [entry, is_new] = positions_.try_emplace({operation, a, b});
  if (is_new) {
    entry->second = append_row({operation, a, b});
    reusable_.push_back(entry->first);
  }
  return entry->second;
}

int64_t Formulas::append_row(tw_formula row) {
  rows_.push_back(row);
  return std::ssize(symbols_) + std::ssize(rows_) - 1;
}

}  // namespace tilewright
