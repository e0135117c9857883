#include "te/ops/scatter.h"

#include "ir/checked_index.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"

namespace tilewright::ops {
namespace {

/// `condition`, which makes the call fail where it is false.
Expr demanded(const Expr& condition, std::string message) {
  return condition && require(condition, true, std::move(message));
}

/// Booleans add as "or", and multiply as "and".
Combine for_type(Combine combine, DType type) {
  if (type == DType::Bool && combine == Op::Add) return Op::Max;
  if (type == DType::Bool && combine == Op::Mul) return Op::Min;
  return combine;
}

}  // namespace

Tensor update(std::string name, const Tensor& x, const Update& written) {
  if (std::ssize(written.target) != x.rank()) {
    refuse("{} has rank {}, but the update gives {} indices; give one per axis", quote(name),
           x.rank(), written.target.size());
  }
  const Expr value =
      written.value.as<Literal>() != nullptr ? cast(x.type(), written.value) : written.value;
  if (value.type() != x.type() || written.condition.type() != DType::Bool) {
    refuse(
        "an update of {} needs a value of {} and a condition of bool, not {} and {}; convert them",
        quote(name), to_string(x.type()), to_string(value.type()),
        to_string(written.condition.type()));
  }
  // Updates that differ along an axis that indexes the tensor as it is cannot collide.
  std::vector<Var> axes = make_axes(x.shape());
  std::vector<Var> reduced = written.axes;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto own =
        std::ranges::find(reduced, written.target[i], [](const Var& axis) { return Index(axis); });
    if (own == reduced.end() || own->extent() != x.shape()[i]) continue;
    axes[i] = *own;
    reduced.erase(own);
  }
  if (reduced.empty()) reduced.emplace_back("r", 1);
  // As stages of their own, the targets and the values can be computed in vectors.
  const auto staged = [&](const std::string& word, const Expr& part) {
    std::vector<Var> own = written.axes;
    const bool is_plain = written.condition.is(1) && std::ranges::none_of(own, [](const Var& axis) {
                            return axis.extent().has_axes();
                          });
    std::erase_if(own, [&](const Var& axis) { return !contains(vars_in(part), axis); });
    return is_plain && part.as<Operation>() != nullptr ? compute(word, own, part)(as_indices(own))
                                                       : part;
  };
  const std::vector<Index> target = map_each(written.target, [&](const Index& index) {
    const std::optional<Expr> loaded = as_loaded_value(index);
    if (!loaded) return index;
    const auto* narrow = loaded->operands_of(Op::Cast);
    const bool is_widened = narrow != nullptr && is_integer(narrow->front().type());
    return to_index(staged("target", is_widened ? narrow->front() : *loaded));
  });
  return scatter(std::move(name),
                 {axes, reduced, x(as_indices(axes)), written.condition, staged("value", value),
                  target, for_type(written.combine, x.type())});
}

Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates, int64_t axis,
                        Combine combine) {
  expect_indices(indices);
  expect_rank(indices, x.rank(), "the indices, like the data,");
  expect_type(updates, x.type(), "the updates, like the data,");
  const Tensor values = conform(updates, indices.shape(), "the updates, like the indices,");
  const int picked = resolve_axis(axis, x.rank());

  const std::vector<Var> axes = make_axes(x.shape());
  std::vector<Var> reduced;
  Point entry = as_indices(axes);
  Expr fits = true;
  for (int i = 0; i < x.rank(); ++i) {
    if (i != picked && indices.shape()[i] == x.shape()[i]) continue;
    entry[i] = reduced.emplace_back("r" + axes[i].name(), indices.shape()[i]);
    if (i != picked) fits = fits && indices.shape()[i] <= x.shape()[i];
  }
  const std::string too_long =
      fmt::format("the indices {} reach beyond {}; only on axis {} may they be longer",
                  type_of(indices), type_of(x), picked);
  if (fits.is(0)) throw UserError(too_long);
  Point targets = entry;
  targets[picked] = checked_position(indices(entry), x, picked);
  const Expr is_safe =
      demanded(fits, too_long) && demanded(x.shape()[picked] >= 1, out_of_range(x, picked));
  return scatter("scattered", {axes, reduced, x(as_indices(axes)), is_safe, values(entry), targets,
                               for_type(combine, x.type())});
}

Tensor scatter_points(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      Combine combine, BadIndices policy) {
  expect_indices(indices);
  expect_least_rank(indices, 1, "the indices");
  expect_type(updates, x.type(), "the updates, like the data,");
  const Index& length = indices.shape().back();
  if (!length.is_constant() || length.value() > x.rank()) {
    refuse(
        "the last axis of the indices {} must have a constant size of at most {}, the rank of {}",
        type_of(indices), x.rank(), type_of(x));
  }
  const std::vector<Var> axes = make_axes(x.shape());
  std::vector<Var> reduced;
  for (int i = 0; i + 1 < indices.rank(); ++i) {
    reduced.emplace_back(fmt::format("r{}", i), indices.shape()[i]);
  }
  Point targets = as_indices(axes);
  Expr is_safe = true;
  for (int axis = 0; axis < length.value(); ++axis) {
    Point entry = as_indices(reduced);
    entry.emplace_back(axis);
    targets[axis] = position_on(x, axis, indices(entry), policy, is_safe);
    if (policy == BadIndices::Skip) continue;
    is_safe = is_safe && demanded(x.shape()[axis] >= 1, out_of_range(x, axis));
  }
  std::vector<Var> source = reduced;
  source.insert(source.end(), axes.begin() + length.value(), axes.end());
  const Tensor values = conform(updates, map_each(source, std::mem_fn(&Var::extent)),
                                "the updates, given the data and the indices,");
  if (reduced.empty()) reduced.emplace_back("r", 1);
  return scatter("scattered", {axes, reduced, x(as_indices(axes)), is_safe,
                               values(as_indices(source)), targets, for_type(combine, x.type())});
}

Tensor scatter_mean(const Tensor& x, const Tensor& updates,
                    const std::function<Tensor(const Tensor& x, const Tensor& updates)>& add) {
  if (x.type() == DType::Bool) refuse("booleans have no mean; convert them to numbers first");
  expect_type(updates, x.type(), "the updates, like the data,");
  const auto ones = [](const Tensor& like) {
    return full(like.shape(), Scalar::from_integer(DType::I64, 1));
  };
  // Neither the total nor the count need fit the elements' own type.
  const DType whole = is_signed(x.type()) ? DType::I64 : DType::U64;
  const DType wide = is_float(x.type()) ? DType::F64 : whole;
  const Tensor totals = add(ops::cast(x, wide), ops::cast(updates, wide));
  const Tensor counts = add(ones(x), ones(updates));
  return compute("mean", x.shape(), [&](const Point& at) {
    return cast(x.type(), totals(at) / cast(wide, counts(at)));
  });
}

Tensor update_cache(const Tensor& cache, const Tensor& update, const std::optional<Tensor>& starts,
                    int64_t axis, bool wraps) {
  expect_type(update, cache.type(), "the update, like the cache,");
  expect_rank(update, cache.rank(), "the update, like the cache,");
  const int along = resolve_axis(axis, cache.rank());
  if (along == 0) refuse("axis 0 of {} counts the samples; write along another", type_of(cache));
  const Index& room = cache.shape()[along];
  Shape shape = cache.shape();
  shape[along] = update.shape()[along];
  const Tensor fresh = conform(update, shape, "the update");
  if (starts) expect_indices(*starts);
  const std::string too_long =
      fmt::format("the update {} does not fit into axis {} of the cache {} from where it starts",
                  type_of(update), along, type_of(cache));
  if ((shape[along] <= room).is(0)) refuse("{}; make the cache longer", too_long);

  return compute("cache", cache.shape(), [&](const Point& at) {
    const Index start =
        starts ? to_index(within_reach(conform(*starts, {shape[0]}, "the write indices")(at[0])))
               : 0;
    const Expr fits = wraps ? shape[along] <= room : start >= 0 && start + shape[along] <= room;
    Point from = at;
    from[along] = wraps ? floor_mod(at[along] - start, room) : at[along] - start;
    return require(fits, select(in_range(from[along], shape[along]), fresh(from), cache(at)),
                   too_long);
  });
}

}  // namespace tilewright::ops
