#include "schedules/factor_reduction.h"

#include "ir/extents.h"

namespace tilewright {

std::vector<Stage> factor_reduction(const Stage& stage, size_t axis, int64_t factor,
                                    const std::string& name) {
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
