#include "schedules/as_matrices.h"

#include <algorithm>

#include "ir/extents.h"

namespace tilewright {
namespace {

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

std::vector<Stage> as_matrices(const Stage& stage, const Contraction& contraction,
                               const std::vector<Var>& depth, const steps::AsMatrix& step) {
  const Reduce& whole = *stage.as<Reduce>();
  const auto axes_at = [&](const std::vector<size_t>& positions) {
    return map_each(positions, [&](size_t i) { return whole.axes[i]; });
  };
  const std::vector<Var> batch = axes_at(contraction.batch_axes);
  const std::array sides{Joined("m", axes_at(contraction.own_axes[0]), step.rows),
                         Joined("n", axes_at(contraction.own_axes[1]), step.columns)};
  const Joined k("k", depth, step.depth);
  const auto after_batch = [&](const Var& a, const Var& b) {
    std::vector<Var> axes = batch;
    append(axes, std::array{a, b});
    return axes;
  };

  std::vector<Stage> stages;
  std::vector<Expr> elements;
  for (size_t i = 0; i < sides.size(); ++i) {
    const Expr& operand = contraction.operands[i];
    const std::vector<Var> axes = after_batch(sides[i].axis, k.axis);
    const Buffer matrix(step.product + (i == 0 ? "_left" : "_right"), operand.type(),
                        extents_of(axes));
    const Expr value = k.applied_to(sides[i].applied_to(operand));
    stages.push_back({matrix, Map{axes, select(sides[i].is_inside() && k.is_inside(), value,
                                               constant(operand.type(), 0))}});
    elements.push_back(load(matrix, as_indices(axes)));
  }

  Expr value = whole.values[0];
  if (contraction.multiplies_operands()) {
    value = cast(value.type(), elements[0]) * cast(value.type(), elements[1]);
  } else {
    value = replace_loads(value, [&](const Load& read) {
      return elements[read == *contraction.operands[0].as<Load>() ? 0 : 1];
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
