#include "schedules/factor_reduction.h"

#include "ir/extents.h"

namespace tilewright {

namespace {

Reducer reducer_for(Op combine, DType type) {
  if (combine == Op::Add) return sum_reducer(type);
  if (combine == Op::Mul) return product_reducer(type);
  return combine == Op::Min ? min_reducer(type) : max_reducer(type);
}

std::vector<Stage> factor_scatter(const Stage& stage, size_t axis, int64_t factor,
                                  const std::string& name) {
  const Scatter& whole = *stage.as<Scatter>();
  const Var& cut = whole.reduced.at(axis);
  const Var part(cut.name() + "_part", ceil_div(cut.extent(), factor));
  const Var step(cut.name(), factor);
  const Index position = Index(part) * factor + step;
  const Substitution in_part{{cut, position}};
  Rewriter rewriter = substituter(in_part);
  const Reducer reducer = reducer_for(*whole.combine, stage.tensor.type());

  Scatter partial = *stage.rewritten(rewriter).as<Scatter>();
  partial.axes.insert(partial.axes.begin(), part);
  partial.targets.insert(partial.targets.begin(), part);
  partial.reduced[axis] = step;
  partial.initial = reducer.identities.front();
  const Expr exists = position < cut.extent();
  partial.condition = loads_in(partial.condition).empty()
                          ? exists && partial.condition
                          : select(exists, partial.condition, false);
  const Buffer copies(name, stage.tensor.type(), extents_of(partial.axes));
  const Buffer total(name + "_total", stage.tensor.type(), stage.tensor.shape());
  const Expr result = operate(*whole.combine, {whole.initial, load(total, as_indices(whole.axes))});
  return {{copies, partial},
          {total, Reduce{whole.axes, {part}, reducer, {load(copies, as_indices(partial.axes))}}},
          {stage.tensor, Map{whole.axes, result}, stage.layout}};
}

}  // namespace

std::vector<Stage> factor_reduction(const Stage& stage, size_t axis, int64_t factor,
                                    const std::string& name) {
  if (stage.as<Scatter>() != nullptr) return factor_scatter(stage, axis, factor, name);
  const Reduce& whole = *stage.as<Reduce>();
  const Var& cut = whole.reduced.at(axis);
  const Var part(cut.name() + "_part", ceil_div(cut.extent(), factor));

  Reduce partial = whole;
  partial.axes.insert(partial.axes.begin(), part);
  partial.reduced[axis] = Var(cut.name(), factor);
  const Index position = Index(part) * factor + partial.reduced[axis];
  for (size_t i = 0; i < whole.values.size(); ++i) {
    partial.values[i] =
        select(position < cut.extent(), substitute(whole.values[i], {{cut, position}}),
               whole.reducer.identities[i]);
  }

  const Shape shape = extents_of(partial.axes);
  Reduce total{whole.axes, {part}, whole.reducer};
  std::vector<Stage> stages;
  for (size_t i = 0; i < whole.values.size(); ++i) {
    const Buffer tensor(i == 0 ? name : name + "_" + std::to_string(i), whole.values[i].type(),
                        shape);
    partial.reducer.result = i;
    stages.push_back({tensor, partial});
    total.values.push_back(load(tensor, as_indices(partial.axes)));
  }
  stages.push_back({stage.tensor, total, stage.layout});
  return stages;
}

}  // namespace tilewright
