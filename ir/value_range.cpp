#include "ir/value_range.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/prove.h"
#include "ir/support.h"

namespace tilewright {
namespace {

constexpr int64_t kOpen = Interval::kInfinity;

Interval negated(Interval range) { return {-range.high, -range.low}; }

Interval extremum(Op op, Interval a, Interval b) {
  if (op == Op::Min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}

/// The integers around a float that is clamped, unless it is NaN.
Interval integers_around(const Expr& real, int depth = 0) {
  constexpr int kDeepest = 4;
  constexpr double kLargest = 1e15;
  if (const auto* literal = real.as<Literal>()) {
    const double value = literal->value.real();
    if (!std::isless(std::abs(value), kLargest)) return {};
    return {std::llround(std::floor(value)), std::llround(std::ceil(value))};
  }
  const auto* operation = real.as<Operation>();
  if (operation == nullptr || depth == kDeepest) return {};
  const auto& [op, operands] = *operation;
  if (op >= Op::Floor && op <= Op::Trunc) return integers_around(operands[0], depth + 1);
  if (op != Op::Min && op != Op::Max) return {};
  return extremum(op, integers_around(operands[0], depth + 1),
                  integers_around(operands[1], depth + 1));
}

Interval bitwise(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.low >= 0 || b.low >= 0))
    return {0, std::min(a.low >= 0 ? a.high : kOpen, b.low >= 0 ? b.high : kOpen)};
  const Interval both = hull(a, b);
  if (both.low < 0 || !both.is_bounded()) return {};
  return {0, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(both.high) + 1) - 1)};
}

Interval shifted(Op op, Interval a, Interval count, DType type) {
  constexpr int64_t kMostBits = 62;
  const bool is_right = op == Op::ShiftRight;
  if (is_right && type == DType::U64 && count.low > 0 && a.high == kOpen)
    return {0, kOpen >> std::min(count.low - 1, kMostBits)};
  if (count.low < 0 || count.high > kMostBits) return is_right ? hull(a, {-1, 0}) : Interval();
  const Interval power{int64_t{1} << count.low, int64_t{1} << count.high};
  if (!is_right) return a * power;
  return hull(floor_div(a, {power.low, power.low}), floor_div(a, {power.high, power.high}));
}

Interval compared(Op op, Interval a, Interval b) {
  const bool is_below = a.high < b.low || (op == Op::LessEqual && a.high == b.low);
  const bool is_above = a.low > b.high || (op == Op::Less && a.low == b.high);
  if (!is_below && !is_above) return {0, 1};
  const int64_t holds = op == Op::NotEqual || (op != Op::Equal && is_below) ? 1 : 0;
  return {holds, holds};
}

/// Whether `value` is at most `limit`, by the minima and remainders at its top.
bool stays_at_most(const Expr& value, const Index& limit, int depth = 0) {
  constexpr int kDeepest = 4;
  if (prove_at_most(to_index(value), limit)) return true;
  const auto* operation = value.as<Operation>();
  if (operation == nullptr || depth == kDeepest) return false;
  const auto& [op, operands] = *operation;
  const auto stays = [&](const Expr& part) { return stays_at_most(part, limit, depth + 1); };
  if (op == Op::Min) return std::ranges::any_of(operands, stays);
  if (op == Op::Max) return std::ranges::all_of(operands, stays);
  return op == Op::Mod && prove_non_negative(limit) && to_index(operands[1]) == limit + 1;
}

}  // namespace

Interval range_of_type(DType type) {
  if (byte_size(type) == 8) return {is_signed(type) ? -kOpen : 0, kOpen};
  return {Scalar::lowest(type).integer(), Scalar::highest(type).integer()};
}

Interval ValueRanges::operator()(const Expr& value) {
  if (const auto found = done_.find(value); found != done_.end()) return found->second;
  const DType type = value.type();
  const Interval all = range_of_type(type);
  Interval range = match(
      value.node()->kind,
      [&](const Literal& literal) {
        const int64_t number = literal.value.integer();
        return number > -kOpen && number < kOpen ? Interval{number, number} : Interval();
      },
      [&](const IndexValue& number) {
        const Interval bounds = number.index.bounds();  // With an open end, data may wrap it.
        return bounds.is_bounded() || !number.index.has_loads() ? bounds : all;
      },
      [&](const NonNegative&) { return all; },
      [&](const Load& read) {
        const auto found = tensors_.find(read.buffer);
        return found != tensors_.end() ? found->second : all;
      },
      [&](const Require& check) { return hull((*this)(check.value), {0, 0}); },
      [&](const Operation& operation) { return without_wrapping(operation, type); });
  if (!all.holds(range)) range = all;
  done_.emplace(value, range);
  return range;
}

Interval ValueRanges::without_wrapping(const Operation& operation, DType type) {
  const auto& [op, operands] = operation;
  if (op == Op::Choose || op == Op::Select) return hull((*this)(operands[1]), (*this)(operands[2]));
  if (is_float(operands[0].type())) {
    if (op != Op::Cast || type == DType::Bool) return {};
    const Interval all = range_of_type(type);
    const Interval near = hull(integers_around(operands[0]), {0, 0});
    return {std::max(near.low, all.low), std::min(near.high, all.high)};
  }
  const Interval a = (*this)(operands.front());
  const Interval b = (*this)(operands.back());
  if (is_comparison(op)) return compared(op, a, b);
  // Sums and products of values with an open end may wrap past that end.
  const auto if_bounded = [](Interval range) { return range.is_bounded() ? range : Interval(); };
  switch (op) {
    case Op::Cast: return if_bounded(a);
    case Op::Add: return if_bounded(a + b);
    case Op::Sub: return if_bounded(a + negated(b));
    case Op::Mul: return if_bounded(a * b);
    case Op::Neg: return if_bounded(negated(a));
    case Op::Abs: return if_bounded({std::max<int64_t>(a.low, 0), std::max(a.high, -a.low)});
    case Op::Div: return b.low > 0 ? if_bounded(floor_div(a, b)) : Interval();
    case Op::Mod:
      return b.low >= 0 ? Interval{0, b.high == kOpen ? kOpen : std::max<int64_t>(b.high - 1, 0)}
                        : Interval();
    case Op::Min:
    case Op::Max: return extremum(op, a, b);
    case Op::And: return type == DType::Bool ? extremum(Op::Min, a, b) : bitwise(op, a, b);
    case Op::Or: return type == DType::Bool ? extremum(Op::Max, a, b) : bitwise(op, a, b);
    case Op::Xor: return bitwise(op, a, b);
    case Op::Not: return type == DType::Bool ? Interval{1 - a.high, 1 - a.low} : Interval();
    case Op::ShiftLeft:
    case Op::ShiftRight: return if_bounded(shifted(op, a, b, type));
    case Op::Popcount: return {0, int64_t{8} * byte_size(type)};
    default: return {};
  }
}

bool lies_below(const Expr& value, const Index& extent) {
  return ValueRanges()(value).low >= 0 && stays_at_most(value, extent - 1);
}

}  // namespace tilewright
