#include "te/contraction.h"

#include <algorithm>
#include "ir/rewrite.h"

namespace tilewright {
namespace {

bool uses_any(const auto& value, const std::vector<Var>& axes) {
  return std::ranges::any_of(axes, [&](const Var& axis) { return uses(value, axis); });
}

bool is_sum(const Stage& stage, const Reduce& reduce) {
  if (!Expr(reduce.reducer.identities[0]).is(0)) return false;
  const Reducer::Tuple total = {load(stage.tensor, as_indices(reduce.axes))};
  return reduce.reducer.combine(total, reduce.values) ==
         sum_reducer(stage.tensor.type()).combine(total, reduce.values);
}

Expr before_widening(const Expr& factor) {
  const std::vector<Expr>* operands = factor.operands_of(Op::Cast);
  if (operands == nullptr) return factor;
  const DType from = operands->front().type();
  const bool is_short_integer = is_integer(from) && byte_size(from) <= 2;
  return is_half(from) || (is_short_integer && factor.type() == DType::I32) ? operands->front()
                                                                            : factor;
}

/// The two elements that `value` reads, if it is safe on any values and needs nothing else.
std::vector<Expr> only_two_reads(const Expr& value) {
  std::vector<Expr> reads;
  bool needs_more = false;
  for_each_expr(value, [&](const Expr& part) {
    if (part.as<Load>() != nullptr) reads.push_back(part);
    needs_more |= part.as<Require>() != nullptr || part.as<IndexValue>() != nullptr ||
                  part.as<NonNegative>() != nullptr || part.operands_of(Op::Select) != nullptr;
  });
  return !needs_more && reads.size() == 2 ? reads : std::vector<Expr>();
}

void assign_axes(const Reduce& reduce, Contraction& found) {
  const std::vector<Var> in_first = vars_in(found.operands[0]);
  const std::vector<Var> in_second = vars_in(found.operands[1]);
  for (size_t i = 0; i < reduce.axes.size(); ++i) {
    const bool is_in_second = contains(in_second, reduce.axes[i]);
    const bool is_batch = contains(in_first, reduce.axes[i]) == is_in_second;
    (is_batch ? found.batch_axes : found.own_axes[is_in_second ? 1 : 0]).push_back(i);
  }
}

void find_windows(const Reduce& reduce, const std::vector<Load>& reads, Contraction& found) {
  for (const Var& position : reduce.axes) {
    for (const Load& read : reads) {
      for (size_t axis = 0; axis < read.indices.size(); ++axis) {
        const Index& index = read.indices[axis];
        if (!uses(index, position) || !uses_any(index, reduce.reduced)) continue;
        found.slides = true;
        for (const Var& tap : reduce.reduced) {
          const int64_t stride = index.coefficient(position);
          const int64_t dilation = index.coefficient(tap);
          if (index != (Index(position) * stride) + (Index(tap) * dilation)) continue;
          found.windows.push_back({position, tap, stride, dilation, read.buffer, axis});
        }
      }
    }
  }
}

/// A matrix times a vector reuses only the vector. So does a weighted window, but there the other
/// operand slides, and is shared between neighbours without a register tile.
bool has_reuse(const Reduce& reduce, const std::vector<Load>& reads, bool slides) {
  const auto is_reused = [&](const Load& read) {
    return std::ranges::any_of(
        reduce.axes, [&](const Var& axis) { return axis.extent() != 1 && !uses(read, axis); });
  };
  return reads.size() >= 2 &&
         (slides ? std::ranges::all_of(reads, is_reused) : std::ranges::any_of(reads, is_reused));
}

}  // namespace

Contraction analyze_contraction(const Stage& stage) {
  Contraction found{stage.tensor.type()};
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr) return found;

  std::vector<Load> reads = stage.reads();
  std::erase_if(reads, [&](const Load& read) { return !uses_any(read, reduce->reduced); });
  find_windows(*reduce, reads, found);
  found.has_reuse = has_reuse(*reduce, reads, found.slides);
  if (reduce->values.size() != 1) return found;

  if (const auto* term = reduce->values[0].as<Operation>()) {
    if (term->op == Op::Mul && is_sum(stage, *reduce)) found.factors = term->operands;
    if (is_dot(term->op) && is_sum(stage, *reduce)) found.dot = term->op;
  }
  found.operands = found.multiplies_operands() ? map_each(found.factors, before_widening)
                                               : only_two_reads(reduce->values[0]);
  if (!found.operands.empty() && !reduce->reduced.empty()) assign_axes(*reduce, found);
  return found;
}

}  // namespace tilewright
