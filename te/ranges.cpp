#include "te/ranges.h"

#include <algorithm>

#include "ir/extents.h"
#include "ir/extremes.h"
#include "te/check_reads.h"

namespace tilewright {
namespace {

/// A reduction of at most this many terms is short.
constexpr int64_t kLongestWindow = 16;
/// Data is clamped to this before it enters a guard, whose arithmetic must not overflow.
constexpr int64_t kFarthestBound = int64_t{1} << 60;
/// A higher limit on data is only there against overflow.
constexpr int64_t kLongestRange = int64_t{1} << 48;

bool uses_any(const auto& value, const std::vector<Var>& axes) {
  const std::vector<Var> used = vars_in(value);
  return std::ranges::any_of(axes, [&](const Var& axis) { return contains(used, axis); });
}

/// The choice between `value` and `identity` that `term` is, if it is one.
struct Guarded {
  Expr condition;
  Expr value;
};

std::optional<Guarded> as_guarded(const Expr& term, const Expr& identity) {
  const auto* operation = term.as<Operation>();
  if (operation == nullptr || (operation->op != Op::Select && operation->op != Op::Choose))
    return std::nullopt;
  const std::vector<Expr>& parts = operation->operands;
  if (parts[2] == identity) return Guarded{parts[0], parts[1]};
  return parts[1] == identity ? std::optional(Guarded{!parts[0], parts[2]}) : std::nullopt;
}

/// The one condition that guards all of `values`, which then lose it.
std::optional<Expr> take_condition(std::vector<Expr>& values, const Reducer& reducer) {
  std::optional<Expr> condition;
  std::vector<Expr> inner;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<Guarded> guarded = as_guarded(values[i], reducer.identities[i]);
    if (!guarded || guarded->condition != condition.value_or(guarded->condition))
      return std::nullopt;
    condition = guarded->condition;
    inner.push_back(guarded->value);
  }
  values = std::move(inner);
  return condition;
}

/// `test` as an index that is >= 0, if it compares a reduced axis with something.
std::optional<Index> as_guard(const Expr& test, const std::vector<Var>& reduced) {
  if (!uses_any(test, reduced)) return std::nullopt;
  if (const auto* known = test.as<NonNegative>()) return known->index;
  const auto* operation = test.as<Operation>();
  if (operation == nullptr || (operation->op != Op::Less && operation->op != Op::LessEqual))
    return std::nullopt;
  std::vector<Index> sides;
  for (const Expr& side : operation->operands) {
    const bool is_index = side.as<IndexValue>() != nullptr && loads_in(side).empty();
    if (side.type() != DType::I64 || (!is_index && uses_any(side, reduced))) return std::nullopt;
    sides.push_back(to_index(is_index ? side : min(max(side, -kFarthestBound), kFarthestBound)));
  }
  return sides[1] - sides[0] - (operation->op == Op::Less ? 1 : 0);
}

/// Whether `test` may be evaluated even where the conditions around it are false.
bool is_harmless(const Expr& test) {
  bool can_fail = false;
  for_each_expr(test, [&](const Expr& part) {
    const auto* read = part.as<Load>();
    can_fail |= part.as<Require>() != nullptr || (read != nullptr && !is_safe_read(*read, true));
  });
  return !can_fail;
}

/// The limit that a `min` puts on a value that data decides.
std::optional<Index> written_limit(const Expr& value) {
  if (loads_in(value).empty()) {
    const Index limit = to_index(value);
    return limit.has_axes() || limit.bounds().low > kLongestRange ? std::nullopt
                                                                  : std::optional(limit);
  }
  if (const auto* operands = value.operands_of(Op::Cast)) {
    const DType from = operands->front().type();
    if (!is_integer(from) || byte_size(from) >= byte_size(value.type())) return std::nullopt;
    if (byte_size(from) <= 2) return Scalar::highest(from).integer();
    return written_limit(operands->front());
  }
  if (const auto* operands = value.operands_of(Op::Max);
      operands != nullptr && operands->back().as<Literal>() != nullptr) {
    const std::optional<Index> limit = written_limit(operands->front());
    return limit ? std::optional(max(*limit, to_index(operands->back()))) : std::nullopt;
  }
  const auto* operands = value.operands_of(Op::Min);
  if (operands == nullptr) return std::nullopt;
  const std::optional<Index> first = written_limit(operands->front());
  return first ? first : written_limit(operands->back());
}

}  // namespace

ReductionRange range_of(const Reduce& reduce) {
  std::vector<Expr> values = reduce.values;
  std::vector<Index> guards;
  std::vector<Expr> others;  // What is left of each condition, outermost first.
  while (const std::optional<Expr> condition = take_condition(values, reduce.reducer)) {
    Expr rest = true;
    for (const Expr& test : conjuncts_of(*condition)) {
      const std::optional<Index> guard = as_guard(test, reduce.reduced);
      if (guard && (others.empty() || is_harmless(test))) {
        guards.push_back(*guard);
      } else {
        rest = rest && test;
      }
    }
    others.push_back(rest);
  }
  if (guards.empty()) return {{}, reduce.values};
  const bool has_window = std::ranges::all_of(reduce.reduced, [](const Var& axis) {
    return axis.extent().is_constant() && axis.extent().value() <= kLongestWindow;
  });
  if (has_window && values.size() == 1) return {{}, reduce.values};
  for (size_t level = others.size(); level-- > 0;) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = select(others[level], values[i], reduce.reducer.identities[i]);
  }
  return {std::move(guards), std::move(values)};
}

std::optional<Index> extent_under(const Index& guard, const Var& axis) {
  const Index extent = guard + axis + 1;
  return uses(extent, axis) ? std::nullopt : std::optional(extent);
}

double estimated_length(const Reduce& reduce) {
  const std::vector<Index> guards = range_of(reduce).guards;
  const bool follows_data = guards.size() == 1 && guards.front().has_loads() &&
                            extent_under(guards.front(), reduce.reduced.back());
  if (!follows_data) return point_count(reduce.reduced);
  return point_count({reduce.reduced.begin(), reduce.reduced.end() - 1}) *
         static_cast<double>(
             std::min(estimate(reduce.reduced.back().extent()), Var::kDefaultEstimate));
}

std::optional<Index> longest_extent(const Var& axis, const std::vector<Load>& reads) {
  std::optional<Index> longest = axis.extent();
  while (longest && longest->has_axes()) {
    std::vector<Var> axes = vars_in(*longest);
    std::erase_if(axes, [](const Var& var) { return var.is_size(); });
    const Index before = *longest;
    longest = highest(before, axes);
    if (longest == before) longest.reset();
  }
  if (longest) return max(*longest, 0);
  if (const std::span<const Term> terms = axis.extent().terms();
      terms.size() == 1 && terms[0].coefficient == 1) {
    const auto* loaded = std::get_if<atoms::Loaded>(&terms[0].atom->kind);
    longest = loaded != nullptr ? written_limit(Expr(loaded->value)) : std::nullopt;
    if (longest) return max(*longest + axis.extent().offset(), 0);
  }
  for (const Load& read : reads) {
    for (size_t i = 0; i < read.indices.size(); ++i) {
      const int64_t stride = read.indices[i].coefficient(axis);
      if (stride != 0 && !uses(read.indices[i] - (Index(axis) * stride), axis))
        return read.buffer.shape()[i] + 1;
    }
  }
  return std::nullopt;
}

}  // namespace tilewright
