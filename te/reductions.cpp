// The reductions that te/tensor.h declares.
#include <algorithm>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/large_stack.h"
#include "ir/printer.h"
#include "te/pending_reductions.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

Expr reduce_sized(const std::vector<Var>& axes, const Expr& value,
                  const std::function<Expr(const std::vector<Var>&, const Expr&)>& fold) {
  const SizedAxes sized = infer_extents(axes, value);
  Expr result = fold(sized.parts.reduced, sized.parts.values.front());
  for (const SizeCheck& check : sized.checks)
    result = require(check.condition, result, check.message);
  return result;
}

Expr accumulate(Reducer (*reducer)(DType), const std::vector<Var>& axes, const Expr& value) {
  const DType type = value.type();
  if (type == DType::Bool) refuse("booleans cannot be added or multiplied; convert with i32(...)");
  if (!is_half(type)) return reduce(reducer(type), axes, {value});
  const auto widen = [](const Expr& part) { return cast(DType::F32, part); };
  const auto* factors = value.operands_of(Op::Mul);
  const Expr wide = factors != nullptr ? widen((*factors)[0]) * widen((*factors)[1]) : widen(value);
  return cast(type, reduce(reducer(DType::F32), axes, {wide}));
}

Expr fold_booleans(const std::string& name, Reducer reducer, const std::vector<Var>& axes,
                   const Expr& value) {
  if (value.type() != DType::Bool) {
    refuse("{} takes bool, not {}; compare the value, as in x != 0", quote(name),
           to_string(value.type()));
  }
  reducer.name = name;
  return reduce(std::move(reducer), axes, {value});
}

Expr find_extreme(Reducer reducer, const std::vector<Var>& axes, const Expr& value) {
  if (std::ranges::any_of(axes, is_unsized))
    return reduce_sized(axes, value, [&](const auto& own, const Expr& term) {
      return find_extreme(reducer, own, term);
    });
  const Shape extents = extents_of(axes);
  if (element_count(extents) == 0) {
    refuse("{} has no answer over an empty range; give it at least one element", reducer.name);
  }
  if (axes.size() > 1 && element_count(extents).has_axes()) {
    refuse(
        "{} over several axes needs extents that depend on no axis and no data; reduce over one "
        "axis at a time",
        reducer.name);
  }
  const Expr position = reduce(std::move(reducer), axes, {value, ravel(as_indices(axes), extents)});
  return require(element_count(extents) >= 1, position,
                 "the axis is empty; give it at least one element");
}

}  // namespace

Expr reduce(Reducer reducer, const std::vector<Var>& axes, std::vector<Expr> values) {
  if (values.size() == 1 && std::ranges::any_of(axes, is_unsized))
    return reduce_sized(axes, values.front(), [&](const auto& own, const Expr& term) {
      return reduce(reducer, own, {term});
    });
  if (values.size() != reducer.identities.size()) {
    refuse("the reducer {} folds {} values at a time, not {}", quote(reducer.name),
           reducer.identities.size(), values.size());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = typed(values[i]);
    if (values[i].type() == reducer.identities[i].type()) continue;
    refuse("the reducer {} folds {}, not {}; convert the value", quote(reducer.name),
           to_string(reducer.identities[i].type()), to_string(values[i].type()));
  }
  for (const Var& axis : axes) {
    if (std::ranges::count(axes, axis) > 1) {
      refuse("the axis {} is reduced over twice; list it once", quote(axis.name()));
    }
    if (axis.is_size() || is_unsized(axis) || axis.extent().bounds().high < 0) {
      refuse("cannot reduce over {}: it must be an axis, with an extent of zero or more",
             quote(axis.name()));
    }
  }
  Reduce reduction{{}, axes, std::move(reducer), std::move(values)};
  run_on_large_stack([&] {
    reduction = with_guarded_ranges(std::move(reduction));
    reduction.axes = free_axes(reduction.values, reduction.reduced);
  });
  if (contains(extents_of(reduction.reduced), Index(0)))
    return reduction.reducer.identities.at(reduction.reducer.result);
  std::vector<Index> indices = as_indices(reduction.axes);
  std::string name = reduction.reducer.name;
  return load(define_reduction(std::move(name), std::move(reduction), true), std::move(indices));
}

std::vector<Expr> reduce_tuple(Reducer reducer, const std::vector<Var>& axes,
                               const std::vector<Expr>& values) {
  std::vector<Expr> members;
  for (reducer.result = 0; reducer.result < reducer.identities.size(); ++reducer.result) {
    members.push_back(reduce(reducer, axes, values));
  }
  return members;
}

Expr sum(const std::vector<Var>& axes, const Expr& value) {
  return accumulate(sum_reducer, axes, value);
}

Expr product(const std::vector<Var>& axes, const Expr& value) {
  return accumulate(product_reducer, axes, value);
}

Expr minimum(const std::vector<Var>& axes, const Expr& value) {
  return reduce(min_reducer(value.type()), axes, {value});
}

Expr maximum(const std::vector<Var>& axes, const Expr& value) {
  return reduce(max_reducer(value.type()), axes, {value});
}

Expr mean(const std::vector<Var>& axes, const Expr& value) {
  if (std::ranges::any_of(axes, is_unsized)) return reduce_sized(axes, value, mean);
  if (!is_float(value.type())) {
    refuse("'mean' takes floats, not {}; convert the value, as in f32(...)",
           to_string(value.type()));
  }
  const DType wide = is_half(value.type()) ? DType::F32 : value.type();
  const Index points =
      element_count(map_each(axes, [](const Var& axis) { return max(axis.extent(), 0); }));
  // Where one axis bounds another, the terms are counted.
  const Expr count =
      free_axes({points}, axes) == free_axes({points}, {}) ? points : sum(axes, Index(1));
  return cast(value.type(), sum(axes, cast(wide, value)) / cast(wide, count));
}

Expr any(const std::vector<Var>& axes, const Expr& value) {
  return fold_booleans("any", max_reducer(DType::Bool), axes, value);
}

Expr all(const std::vector<Var>& axes, const Expr& value) {
  return fold_booleans("all", min_reducer(DType::Bool), axes, value);
}

Expr argmin(const std::vector<Var>& axes, const Expr& value, Tie tie) {
  return find_extreme(argmin_reducer(value.type(), tie), axes, value);
}

Expr argmax(const std::vector<Var>& axes, const Expr& value, Tie tie) {
  return find_extreme(argmax_reducer(value.type(), tie), axes, value);
}

}  // namespace tilewright
