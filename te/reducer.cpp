#include "te/reducer.h"

#include "ir/support.h"

namespace tilewright {
namespace {

using Tuple = Reducer::Tuple;

Reducer simple(std::string name, const Scalar& identity, Op op) {
  return {std::move(name), {identity}, [op](const Tuple& total, const Tuple& next) {
            return Tuple{operate(op, {total[0], next[0]})};
          }};
}

Reducer position_of_extreme(bool wants_largest, DType type, Tie tie) {
  const auto combine = [=](const Tuple& total, const Tuple& next) {
    Expr is_better = wants_largest ? next[0] > total[0] : next[0] < total[0];
    Expr is_level = equal(next[0], total[0]);
    if (is_float(type)) {
      is_better = is_better || (is_nan(next[0]) && !is_nan(total[0]));
      is_level = is_level || is_nan(next[0]);
    }
    const Expr wins_tie = tie == Tie::First ? next[1] < total[1] : next[1] > total[1];
    const Expr wins = is_better || (is_level && wins_tie);
    return Tuple{choose(wins, next[0], total[0]), choose(wins, next[1], total[1])};
  };
  return {std::string(wants_largest ? "argmax" : "argmin") + (tie == Tie::Last ? "_last" : ""),
          {wants_largest ? Scalar::lowest(type) : Scalar::highest(type),
           tie == Tie::First ? Scalar::highest(DType::I64) : Scalar::lowest(DType::I64)},
          combine,
          1};
}

}  // namespace

Reducer sum_reducer(DType type) {
  return {"sum", {Scalar::from_integer(type, 0)}, [type](const Tuple& total, const Tuple& next) {
            const auto* factors = is_float(type) ? next[0].operands_of(Op::Mul) : nullptr;
            if (factors == nullptr) return Tuple{total[0] + next[0]};
            return Tuple{fma((*factors)[0], (*factors)[1], total[0])};
          }};
}

Reducer product_reducer(DType type) {
  return simple("prod", Scalar::from_integer(type, 1), Op::Mul);
}

Reducer min_reducer(DType type) { return simple("min", Scalar::highest(type), Op::Min); }
Reducer max_reducer(DType type) { return simple("max", Scalar::lowest(type), Op::Max); }
bool fold_alike(const Reducer& a, const Reducer& b) {
  const auto any_values = [&] {
    return map_each(a.identities, [](const Scalar& identity) {
      return load(Buffer("any", identity.type(), {}), {});
    });
  };
  const Tuple total = any_values();
  const Tuple next = any_values();
  return a.identities == b.identities && a.combine(total, next) == b.combine(total, next);
}

Reducer argmin_reducer(DType type, Tie tie) { return position_of_extreme(false, type, tie); }
Reducer argmax_reducer(DType type, Tie tie) { return position_of_extreme(true, type, tie); }

}  // namespace tilewright
