#include "schedules/matrix_form.h"

#include <algorithm>

#include "ir/extents.h"

namespace tilewright {
namespace {

bool is_sum(const Stage& stage) {
  const Reduce& reduce = *stage.as<Reduce>();
  const Reducer sum = sum_reducer(stage.tensor.type());
  const Reducer::Tuple total = {load(stage.tensor, as_indices(reduce.axes))};
  return Expr(reduce.reducer.identities[0]).is(0) &&
         reduce.reducer.combine(total, reduce.values) == sum.combine(total, reduce.values);
}

/// A 16-bit float stays one until it is multiplied.
Expr before_widening(const Expr& factor) {
  const std::vector<Expr>* operands = factor.operands_of(Op::Cast);
  return operands != nullptr && is_half(operands->front().type()) ? operands->front() : factor;
}

/// The two elements that `value` reads, if it is safe on any values and needs nothing else.
std::optional<std::array<Expr, 2>> only_reads(const Expr& value) {
  std::vector<Expr> reads;
  bool needs_more = false;
  for_each_expr(value, [&](const Expr& part) {
    if (part.as<Load>() != nullptr) reads.push_back(part);
    needs_more |= part.as<Require>() != nullptr || part.as<IndexValue>() != nullptr ||
                  part.as<NonNegative>() != nullptr || part.operands_of(Op::Select) != nullptr;
  });
  if (needs_more || reads.size() != 2) return std::nullopt;
  return std::array{reads[0], reads[1]};
}

/// One axis that stands for several, with room for zeros at its end.
struct Joined {
  Joined(const std::string& name, std::vector<Var> joined, int64_t multiple)
      : parts(std::move(joined)),
        count(element_count(extents_of(parts))),
        axis(name, ceil_div(count, multiple) * multiple) {}

  [[nodiscard]] Index position() const { return ravel(as_indices(parts), extents_of(parts)); }
  [[nodiscard]] Expr is_inside() const { return Index(axis) < count; }
  [[nodiscard]] Expr applied_to(const Expr& value) const {
    return substitute(value, bind_vars(parts, unravel(axis, extents_of(parts))));
  }

  std::vector<Var> parts;
  Index count;
  Var axis;
};

}  // namespace

std::optional<MatrixForm> matrix_form(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr || reduce->values.size() != 1 || reduce->reduced.empty())
    return std::nullopt;
  const std::vector<Expr>* factors = reduce->values[0].operands_of(Op::Mul);
  const bool is_product = factors != nullptr && (*factors)[0] != (*factors)[1] && is_sum(stage);
  const auto operands =
      is_product ? std::array{before_widening((*factors)[0]), before_widening((*factors)[1])}
                 : only_reads(reduce->values[0]);
  if (!operands) return std::nullopt;

  MatrixForm form{.operands = *operands, .ignores_zeros = is_product};
  const std::vector<Var> in_left = vars_in(form.operands[0]);
  const std::vector<Var> in_right = vars_in(form.operands[1]);
  for (size_t i = 0; i < reduce->axes.size(); ++i) {
    const bool is_right = contains(in_right, reduce->axes[i]);
    (contains(in_left, reduce->axes[i]) == is_right ? form.batch : form.sides[is_right ? 1 : 0])
        .push_back(i);
  }
  return form.sides[0].empty() || form.sides[1].empty() ? std::nullopt : std::optional(form);
}

std::vector<Stage> as_matrices(const Stage& stage, const MatrixForm& form,
                               const std::vector<Var>& depth, const steps::AsMatrix& step) {
  const Reduce& whole = *stage.as<Reduce>();
  const auto axes_at = [&](const std::vector<size_t>& positions) {
    return map_each(positions, [&](size_t i) { return whole.axes[i]; });
  };
  const std::vector<Var> batch = axes_at(form.batch);
  const std::array sides{Joined("m", axes_at(form.sides[0]), step.rows),
                         Joined("n", axes_at(form.sides[1]), step.columns)};
  const Joined k("k", depth, step.depth);
  const auto after_batch = [&](const Var& a, const Var& b) {
    std::vector<Var> axes = batch;
    append(axes, std::array{a, b});
    return axes;
  };

  std::vector<Stage> stages;
  std::vector<Expr> elements;
  for (size_t i = 0; i < sides.size(); ++i) {
    const Expr& operand = form.operands[i];
    const std::vector<Var> axes = after_batch(sides[i].axis, k.axis);
    const Buffer matrix(step.product + (i == 0 ? "_left" : "_right"), operand.type(),
                        extents_of(axes));
    const Expr value = k.applied_to(sides[i].applied_to(operand));
    stages.push_back({matrix, Map{axes, select(sides[i].is_inside() && k.is_inside(), value,
                                               constant(operand.type(), 0))}});
    elements.push_back(load(matrix, as_indices(axes)));
  }

  Expr value = whole.values[0];
  if (form.ignores_zeros) {
    value = cast(value.type(), elements[0]) * cast(value.type(), elements[1]);
  } else {
    value = replace_loads(value, [&](const Load& read) {
      return elements[read == *form.operands[0].as<Load>() ? 0 : 1];
    });
  }
  const std::vector<Var> axes = after_batch(sides[0].axis, sides[1].axis);
  const Buffer product(step.product, stage.tensor.type(), extents_of(axes));
  stages.push_back({product, Reduce{axes, {k.axis}, whole.reducer, {value}}});

  std::vector<Index> at = as_indices(batch);
  for (const Joined& side : sides) at.push_back(side.position());
  stages.push_back({stage.tensor, Map{whole.axes, load(product, at)}, stage.layout});
  return stages;
}

}  // namespace tilewright
