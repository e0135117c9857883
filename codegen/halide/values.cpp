#include "codegen/halide/values.h"

#include <algorithm>

#include "codegen/halide/operations.h"
#include "codegen/math/widen_halves.h"
#include "ir/prove.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

using Halide::Internal::make_const;

bool is_linear(const Index& index) {
  return std::ranges::all_of(index.terms(),
                             [](const Term& term) { return Var::from(term.atom).has_value(); });
}

/// Whether no step on the way to `index` can overflow 32 bits.
bool is_narrow(const Index& index) {
  const auto is_small = [](const Interval& range) {
    constexpr int64_t kLimit = int64_t{1} << 31;
    return range.low > -kLimit && range.high < kLimit;
  };
  const auto has_narrow_parts = Overloaded{
      [](const atoms::Variable&) { return true; }, [](const atoms::Loaded&) { return false; },
      [](const atoms::Binary& binary) { return is_narrow(binary.a) && is_narrow(binary.b); },
      [](const atoms::Product& product) {
        return std::ranges::all_of(product.factors,
                                   [](const Atom& factor) { return is_narrow(Index(factor)); });
      }};
  Interval total{index.offset(), index.offset()};
  return is_small(total) && std::ranges::all_of(index.terms(), [&](const Term& term) {
           const Interval part = term.atom->bounds * Interval{term.coefficient, term.coefficient};
           total = total + part;
           return is_small(part) && is_small(total) &&
                  std::visit(has_narrow_parts, term.atom->kind);
         });
}

Halide::Type type_for(const Index& index) { return Halide::Int(is_narrow(index) ? 32 : 64); }

Op operation_of(atoms::Function function) {
  switch (function) {
    case atoms::Function::Quotient: return Op::Div;
    case atoms::Function::Remainder: return Op::Mod;
    case atoms::Function::Min: return Op::Min;
    default: return Op::Max;
  }
}

Halide::Expr first_failure(const Halide::Expr& earlier, const Halide::Expr& later) {
  if (!earlier.defined()) return later;
  return later.defined() ? select(earlier != 0, earlier, later) : earlier;
}

Halide::Expr or_zero(const Halide::Expr& failure) { return failure.defined() ? failure : 0; }

}  // namespace

Halide::Expr HalideValues::value(const Expr& expr) {
  auto [result, failure] =
      translate(Rewriter([](const Expr& node) { return widen_halves(node); })(expr));
  for (int i = 0; failure.defined() && i < std::ssize(messages_); ++i) {
    result = Halide::require(failure != i + 1, result, messages_[i]);
  }
  return result;
}

Halide::Expr HalideValues::coordinate(const Index& index) {
  const Halide::Type type = is_linear(index) ? Halide::Int(32) : type_for(index);
  return Halide::cast<int32_t>(translate(index, type).value);
}

HalideValues::Checked HalideValues::translate(const Expr& expr) {
  if (const auto found = done_.find(expr); found != done_.end()) return found->second;
  const Checked result = match(
      expr.node()->kind,
      [&](const Literal& literal) {
        return Checked{halide_literal(literal.value.cast(expr.type()))};
      },
      [&](const IndexValue& number) {
        const auto [index, failure] = translate(number.index, type_for(number.index));
        return Checked{Halide::cast<int64_t>(index), failure};
      },
      [&](const NonNegative& test) {
        const auto [index, failure] = translate(test.index, type_for(test.index));
        return Checked{index >= 0, failure};
      },
      [&](const Load& read) { return translate(read); },
      [&](const Require& check) { return translate(check); },
      [&](const Operation& operation) { return translate(operation, expr.type()); });
  return done_.emplace(expr, result).first->second;
}

HalideValues::Checked HalideValues::translate(const Load& read) {
  const Shape& shape = read.buffer.shape();
  // A guard always keeps this read from counting, and there is no element to clamp it to.
  if (contains(shape, Index(0))) return {halide_literal(Scalar::from_bits(read.buffer.type(), 0))};
  std::vector<Halide::Expr> coordinates;
  Halide::Expr failure;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Checked position = subscript(read.indices[axis], shape[axis]);
    coordinates.insert(coordinates.begin(), position.value);
    failure = first_failure(failure, position.failure);
  }
  return {scope_.tensors.at(read.buffer)(coordinates), failure};
}

HalideValues::Checked HalideValues::translate(const Require& check) {
  const Checked condition = translate(check.condition);
  const Checked inner = translate(check.value);
  messages_.push_back(check.message);
  const auto number = static_cast<int>(messages_.size());
  return {inner.value, first_failure(condition.failure,
                                     select(condition.value, or_zero(inner.failure), number))};
}

HalideValues::Checked HalideValues::translate(const Operation& operation, DType type) {
  const auto operands = map_each(operation.operands, [&](const Expr& e) { return translate(e); });
  Halide::Expr failure;
  for (const Checked& operand : operands) failure = first_failure(failure, operand.failure);
  if (operation.op == Op::Select && failure.defined()) {
    failure = first_failure(
        operands[0].failure,
        select(operands[0].value, or_zero(operands[1].failure), or_zero(operands[2].failure)));
  }
  const auto values = map_each(operands, [](const Checked& operand) { return operand.value; });
  return {halide_operation(operation.op, type, values, floats_), failure};
}

HalideValues::Checked HalideValues::translate(const Index& index, const Halide::Type& type) {
  Checked total{make_const(type, index.offset())};
  for (const Term& term : index.terms()) {
    const auto [atom, failure] = translate(term.atom, type);
    total = {total.value + atom * make_const(type, term.coefficient),
             first_failure(total.failure, failure)};
  }
  return total;
}

HalideValues::Checked HalideValues::translate(const Atom& atom, const Halide::Type& type) {
  return match(
      atom->kind,
      [&](const atoms::Variable&) { return Checked{cast(type, scope_.vars.at(*Var::from(atom)))}; },
      [&](const atoms::Product& product) {
        Checked total{make_const(type, 1)};
        for (const Atom& part : product.factors) {
          const auto [factor, failure] = translate(part, type);
          total = {total.value * factor, first_failure(total.failure, failure)};
        }
        return total;
      },
      [&](const atoms::Binary& binary) {
        const Checked a = translate(binary.a, type);
        const Checked b = translate(binary.b, type);
        const DType result = type.bits() == 32 ? DType::I32 : DType::I64;
        Halide::Expr value =
            halide_operation(operation_of(binary.function), result, {a.value, b.value}, floats_);
        if (binary.function == atoms::Function::Broadcast) {
          const Halide::Expr least = Halide::min(a.value, b.value);
          value = select(least > 0, value, least);
        }
        return Checked{value, first_failure(a.failure, b.failure)};
      },
      [&](const atoms::Loaded& loaded) { return translate(Expr(loaded.value)); });
}

/// Halide infers regions from intervals, which are exact only for a linear index.
HalideValues::Checked HalideValues::subscript(const Index& index, const Index& extent) {
  if (is_linear(index) && prove_in_range(index, extent)) return {coordinate(index)};
  const auto [position, failure] = translate(index, type_for(index));
  // Clamping comes last, where bounds inference sees it. An index that counts fits in 32 bits.
  const Halide::Expr narrow = position.type().bits() == 32
                                  ? position
                                  : halide_operation(Op::Cast, DType::I32, {position}, floats_);
  return {clamp(narrow, 0, coordinate(extent) - 1), failure};
}

}  // namespace tilewright
