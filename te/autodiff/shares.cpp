#include "te/autodiff/shares.h"

#include "te/autodiff/new_stages.h"
#include "te/ops/operands.h"

namespace tilewright::autodiff {
namespace {

using ops::widen;
using Transform = std::function<Expr(const Expr&)>;

/// A share in the element `at` of a reduction or a scatter. So far, it gets the whole gradient.
struct Operand : Share {
  std::vector<Index> at;
};

/// The operation that `reducer` is, if it is just one. Its name proves nothing: users choose it.
std::optional<Op> operation_of(const Reducer& reducer) {
  if (reducer.identities.size() != 1) return std::nullopt;
  const Expr a = load(Buffer("a", reducer.identities[0].type(), {}), {});
  const Expr b = load(Buffer("b", a.type(), {}), {});
  const Expr combined = reducer.combine({a}, {b}).at(0);
  for (const Op op : {Op::Add, Op::Mul, Op::Min, Op::Max}) {
    if (combined == operate(op, {a, b}) || combined == operate(op, {b, a})) return op;
  }
  return std::nullopt;
}

/// The number of a step in the order of `reduced`.
Index step_of(const std::vector<Var>& reduced) {
  return ravel(as_indices(reduced), extents_of(reduced));
}

class Sharer {
 public:
  Sharer(const Stage& stage, Buffer gradient, std::vector<Stage>& stages)
      : stage_(stage), gradient_(std::move(gradient)), stages_(stages) {}

  std::vector<Operand> share(const Map& map) { return {operand(map.axes, map.value)}; }

  /// One whose step does not use its state. `through_scan` takes the others, with their carries.
  std::vector<Operand> share(const Scan& scan) {
    return {operand(scan.axes, scan.values[scan.result])};
  }

  std::vector<Operand> share(const Reduce& reduce) {
    Operand each = operand(joined(reduce.axes, reduce.reduced), reduce.values[0]);
    const std::optional<Op> op = operation_of(reduce.reducer);
    if (op == Op::Add) return {each};
    if (op == Op::Mul) return times_the_others({each});
    if (!op) {
      each.value = around_one_step(reduce);
      return {each};
    }
    const Expr step = step_of(reduce.reduced);
    const DType type = each.value.type();
    const Reducer finder = op == Op::Max ? argmax_reducer(type) : argmin_reducer(type);
    const Buffer winner =
        add("winner", Reduce{reduce.axes, reduce.reduced, finder, {each.value, step}});
    each.seed = each.seed.provided(equal(load(winner, each.at), step));
    return {each};
  }

  std::vector<Operand> share(const Scatter& scatter) {
    std::vector<Var> domain;
    for (size_t i = 0; i < scatter.axes.size(); ++i) {
      if (scatter.is_free(i)) domain.push_back(scatter.axes[i]);
    }
    Operand initial = operand(scatter.axes, scatter.initial);
    Operand update = operand(joined(domain, scatter.reduced), scatter.value, scatter.targets);
    update.seed = update.seed.provided(scatter.condition);
    if (scatter.combine == Op::Add) return {initial, update};
    if (scatter.combine == Op::Mul) return times_the_others({initial, update});
    const Buffer winner = add("winner", find_winner(scatter));
    initial.seed = initial.seed.provided(load(winner, initial.at) < 0);
    update.seed =
        update.seed.provided(equal(load(winner, update.at), Expr(step_of(scatter.reduced))));
    return {initial, update};
  }

 private:
  Buffer add(const std::string& word, Definition definition) {
    return add_stage(stages_, stage_.name() + "_" + word, std::move(definition));
  }

  [[nodiscard]] Operand operand(std::vector<Var> domain, const Expr& value,
                                const std::optional<std::vector<Index>>& target = {}) const {
    const std::vector<Index> at = target.value_or(as_indices(stage_.axes()));
    return {{std::move(domain), value, Flow{widen(load(gradient_, at))}}, at};
  }

  /// For each element, the step whose value it ends up with, or -1 for the initial value.
  [[nodiscard]] Scatter find_winner(Scatter scatter) const {
    const Expr step = step_of(scatter.reduced);
    if (!scatter.combine) {
      scatter.initial = Index(-1);
      scatter.value = step;
      return scatter;
    }
    const auto if_it_wins = [&](const Expr& value, const std::vector<Index>& at,
                                const Expr& number) {
      const Expr wins = equal(value, load(stage_.tensor, at)) || is_nan(value);
      return choose(wins, number, Scalar::highest(DType::I64));
    };
    scatter.initial = if_it_wins(scatter.initial, as_indices(scatter.axes), Index(-1));
    scatter.value = if_it_wins(scatter.value, scatter.targets, step);
    scatter.combine = Op::Min;
    return scatter;
  }

  /// The same stage, but it adds or multiplies what `transform` makes of each value.
  Buffer refold(const std::string& word, Op op, const Transform& transform) {
    if (const auto* reduce = stage_.as<Reduce>()) {
      const Expr value = transform(widen(reduce->values[0]));
      const auto reducer = op == Op::Add ? sum_reducer : product_reducer;
      return add(word, Reduce{reduce->axes, reduce->reduced, reducer(value.type()), {value}});
    }
    Scatter scatter = *stage_.as<Scatter>();
    scatter.initial = transform(widen(scatter.initial));
    scatter.value = transform(widen(scatter.value));
    scatter.combine = op;
    return add(word, scatter);
  }

  /// Zeros cannot be divided out of a product, so they are kept apart. Their sum is 0, of course,
  /// but it stands for the only other zero among the factors, which a second derivative must see.
  std::vector<Operand> times_the_others(std::vector<Operand> operands) {
    const Transform unless_zero = [](const Expr& v) { return choose(equal(v, 0), 1, v); };
    const Transform if_zero = [](const Expr& v) { return choose(equal(v, 0), v, 0); };
    const Transform count_zero = [](const Expr& v) { return cast(DType::I64, equal(v, 0)); };
    const Buffer product = refold("nonzero", Op::Mul, unless_zero);
    const Buffer zeros = refold("zeros", Op::Add, if_zero);
    const Buffer count = refold("zero_count", Op::Add, count_zero);
    for (Operand& each : operands) {
      const Expr value = widen(each.value);
      const Expr other_count = load(count, each.at) - count_zero(value);
      const Expr other_zeros =
          choose(equal(other_count, 1), load(zeros, each.at) - if_zero(value), 0);
      const Expr others = load(product, each.at) / unless_zero(value) *
                          choose(equal(other_count, 0), 1, other_zeros);
      each.seed.amount = each.seed.amount * others;
    }
    return operands;
  }

  /// For any reducer: the result as an expression in the values of one step, between the fold of
  /// the steps before it and the fold of those after. That takes quadratic time.
  Expr around_one_step(const Reduce& reduce) {
    const std::vector<Var> axes = joined(reduce.axes, reduce.reduced);
    const std::vector<Var> others = map_each(
        reduce.reduced, [](const Var& axis) { return Var(axis.name() + "_other", axis.extent()); });
    const Substitution at_other = bind_vars(reduce.reduced, as_indices(others));
    const auto fold_where = [&](const std::string& word, const Expr& is_included) {
      Reduce part{axes, others, reduce.reducer, {}};
      for (size_t i = 0; i < reduce.values.size(); ++i) {
        part.values.push_back(select(is_included, substitute(reduce.values[i], at_other),
                                     reduce.reducer.identities[i]));
      }
      Reducer::Tuple members;
      for (size_t i = 0; i < reduce.values.size(); ++i) {
        part.reducer.result = i;
        members.push_back(load(add(word, part), as_indices(axes)));
      }
      return members;
    };
    const Reducer::Tuple before = fold_where("before", step_of(others) < step_of(reduce.reduced));
    const Reducer::Tuple after = fold_where("after", step_of(others) > step_of(reduce.reduced));
    const auto& combine = reduce.reducer.combine;
    return combine(combine(before, reduce.values), after).at(reduce.reducer.result);
  }

  const Stage& stage_;
  Buffer gradient_;
  std::vector<Stage>& stages_;
};

}  // namespace

std::vector<Share> shares_of(const Stage& stage, const Buffer& gradient,
                             std::vector<Stage>& stages) {
  Sharer sharer(stage, gradient, stages);
  const std::vector<Operand> operands = match(
      stage.definition, [](const Input&) { return std::vector<Operand>(); },
      [](const Constant&) { return std::vector<Operand>(); },
      [](const Carry&) { return std::vector<Operand>(); },
      [](const Sort&) { return std::vector<Operand>(); },
      [&](const auto& computed) { return sharer.share(computed); });
  return {operands.begin(), operands.end()};
}

}  // namespace tilewright::autodiff
